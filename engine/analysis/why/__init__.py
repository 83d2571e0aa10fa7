"""Why one token was predicted: which words, which parts, and by which way."""

"""What visitors share: limits, the queue, loaded models, and each one's belongings."""

"""Pictures and sentences that say why a token was predicted."""

"""From the final vector to one chosen token, again and again."""

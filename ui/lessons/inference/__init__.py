"""What a reply costs."""

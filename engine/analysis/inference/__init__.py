"""What a reply costs, and the ways to make it cheaper."""

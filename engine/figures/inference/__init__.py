"""Pictures of what a reply costs."""

"""What one browser tab is looking at: declared settings, their values, and the link."""

"""The one way to run a pass."""

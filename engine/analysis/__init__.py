"""What the pages measure. Everything here reads a trace, or asks `engine.run` for a pass."""

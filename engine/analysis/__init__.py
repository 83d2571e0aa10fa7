"""What the pages measure. Everything here reads a trace; nothing changes a model."""

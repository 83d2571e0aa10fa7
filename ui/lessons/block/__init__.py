"""The parts, wired together."""

"""Controls and text blocks that two or more lessons use."""

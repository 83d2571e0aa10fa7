"""Data, recipes, the training loop and the background job that runs it."""

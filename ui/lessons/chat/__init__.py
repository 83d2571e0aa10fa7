"""One call to a chat model, opened up."""

"""How a text predictor becomes an assistant."""

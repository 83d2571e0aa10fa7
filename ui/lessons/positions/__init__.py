"""How the model learns where each token stands."""

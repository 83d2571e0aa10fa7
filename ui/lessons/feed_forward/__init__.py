"""Each token, alone, through a small network."""

"""Parts that several pages put on screen."""

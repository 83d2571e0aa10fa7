"""Everything between the engine and the pages: the frame, URL state, limits and figures."""

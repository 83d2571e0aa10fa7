"""Every number of the small model, laid out once: for the screen, and for a spreadsheet."""

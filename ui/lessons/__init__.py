"""One folder for each page. Its `lesson.py` defines `LESSON`."""

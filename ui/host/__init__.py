"""The only code that knows how Streamlit works inside, and the link to the browser."""

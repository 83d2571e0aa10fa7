"""Numbers in, figures out. Nothing here touches Streamlit."""

"""The browser baseline: one slider and one bar chart, with torch loaded, on stock settings."""

import plotly.graph_objects as go
import streamlit as st
import torch

value = st.slider("Value", 1, 1000, 1)
heights = (torch.arange(10.0) / value).softmax(dim=0).tolist()
st.plotly_chart(go.Figure(go.Bar(y=heights, name=str(value))))

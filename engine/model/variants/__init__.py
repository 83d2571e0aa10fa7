"""Mechanisms that only some models have, one to a file. GPT-2 uses none of them."""

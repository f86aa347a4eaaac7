"""Choosing examples, training bundles and comparing them."""

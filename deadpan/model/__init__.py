"""Vectors to scores: networks, bundles, the scorer, training and evaluation."""

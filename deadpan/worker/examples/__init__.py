"""Choosing training examples from comments that have markers and no labels."""

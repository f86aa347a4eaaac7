"""A second opinion on comments, from the user's own language model."""

"""Text to vectors. Nothing here knows the rest of the project."""

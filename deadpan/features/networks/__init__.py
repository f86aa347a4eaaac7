"""The networks that read a comment's text."""

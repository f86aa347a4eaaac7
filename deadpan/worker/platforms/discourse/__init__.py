"""Discourse, which we only read: a flag there can hide a post by itself."""

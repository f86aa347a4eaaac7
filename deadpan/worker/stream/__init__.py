"""The pipeline, and the sources that feed it."""

"""The measurements in docs/model-card.md."""

"""The measurements behind docs/model-card.md#other-models and docs/model-card.md. Each prints Markdown."""

"""The measurements behind docs/results.md and docs/model-card.md. Each prints Markdown."""

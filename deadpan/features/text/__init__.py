"""A comment's text: cleaning, tone, passages, tokens and n-grams."""

"""Reading dumps, data sets and people's own tables, and writing tables back."""

"""Comments, verdicts and documents, in Postgres or SQLite."""

"""CASCADE's vectors for users and subreddits, made from their documents."""

"""Live comments, through PRAW."""

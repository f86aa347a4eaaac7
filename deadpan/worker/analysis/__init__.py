"""Scored files, summaries, rescoring, and what reviewers' answers say of thresholds."""

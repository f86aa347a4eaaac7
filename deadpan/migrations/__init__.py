"""Alembic revisions. `deadpan migrate` runs them."""

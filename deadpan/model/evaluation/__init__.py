"""How good a bundle is, and how sure we are of that."""

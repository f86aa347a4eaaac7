"""Running deadpan: the local stack here, and files for containers beside it."""

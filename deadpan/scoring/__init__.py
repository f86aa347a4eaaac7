"""From a comment to a verdict. Nothing here reads settings, counts metrics or calls a server."""

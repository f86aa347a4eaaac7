"""The subcommands: they read options, wire the parts together and report."""

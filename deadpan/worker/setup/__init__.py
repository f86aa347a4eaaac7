"""Setting deadpan up, and checking that it is set up well: `init` and `status`."""

"""`python -m deadpan`."""

from deadpan.worker.commands.cli import main

raise SystemExit(main())

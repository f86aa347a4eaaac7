"""`python -m deadpan`."""

from deadpan.worker.cli import main

raise SystemExit(main())

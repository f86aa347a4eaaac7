"""`report --send` in a process that starts at once, and whose waits are short."""

import multiprocessing
import os
import sys
from pathlib import Path

from deadpan.worker.commands.cli import main
from deadpan.worker.delivery import chat, report, sender  # noqa: F401
from deadpan.worker.store import deliveries

chat.apprise.Apprise.instantiate("json://127.0.0.1")  # Loads its plugins before any fork.


def start_report(flags):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=_run, args=(dict(os.environ), flags.resolve()), daemon=True)
    process.start()
    return process


def _run(environment, flags):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(flags.parent)
    deliveries.CLAIM_SECONDS, sender.FIRST_WAIT, sender._IDLE_SECONDS = 0.1, 0.01, 0.02
    sys.stdin, sys.stdout = flags.open(), Path(os.devnull).open("w")  # noqa: SIM115
    sys.exit(main(["report", "-", "--send"]))

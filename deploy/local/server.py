"""What the local servers share: a folder, a log, and a process that can be killed and restarted."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, Self

_START_SECONDS = 120
# Below the range that the system hands to clients, so no client takes a stopped server's port.
_PORTS = count(20_000 + os.getpid() % 50 * 200)


def free_port() -> int:
    for port in _PORTS:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise AssertionError("unreachable")


class Server:
    """Starts on entering a `with` block, and leaves nothing behind on leaving it."""

    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"deadpan-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process_options: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self) -> None:
        raise NotImplementedError

    def command(self) -> Sequence[str | Path]:
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        """Returns once the server answers. Does nothing if it is running."""
        if self._process:
            return
        self._process = self._spawn(self.command())
        deadline = time.monotonic() + _START_SECONDS
        while not self.answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("start")
            time.sleep(0.1)

    def kill(self) -> None:
        """Without a clean shutdown, as in a crash."""
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait()
            self._process = None

    def drop_root(self) -> None:
        """For a program that won't run as root. Write the folder's first files before this."""
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.process_options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def run(self, *command: str | Path) -> None:
        if self._spawn(command).wait():
            raise self._failure("be set up")

    def _spawn(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        # In a session of its own, so that Ctrl-C reaches us first and we stop things in order.
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
                **self.process_options,
            )

    def _failure(self, what: str) -> RuntimeError:
        log = (self.folder / "log").read_text(errors="replace")[-4000:]
        return RuntimeError(f"{type(self).__name__} failed to {what}:\n{log}")

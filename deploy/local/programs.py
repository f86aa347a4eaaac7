"""Finding the programs that the servers need, and fetching the missing ones from conda-forge."""

import asyncio
import os
import shutil
from pathlib import Path

import platformdirs
from filelock import FileLock

# Postgres won't run as root, and the user it runs as then can't enter root's home.
CACHE = Path(
    os.environ.get("DEADPAN_TOOLS")
    or ("/var/cache/deadpan" if os.geteuid() == 0 else platformdirs.user_cache_path("deadpan"))
)
FETCHING = FileLock(CACHE / "fetching.lock")
"""Tests run in several processes, which share the cache."""


def program(name: str, package: str, *, also_in: str = "") -> Path:
    """From the PATH or the folders that `also_in` matches, or else from a conda-forge `package`."""
    elsewhere = sorted(Path("/").glob(f"{also_in}/{name}")) if also_in else []
    found = elsewhere[-1] if elsewhere else shutil.which(name)
    return Path(found) if found else from_conda(name, package)


def from_conda(name: str, package: str) -> Path:
    prefix = CACHE / "".join(c if c.isalnum() else "-" for c in package)
    with FETCHING:
        if not (prefix / "complete").exists():
            print(f"Fetching {package} from conda-forge into {prefix}.", flush=True)
            asyncio.run(_install(package, prefix))
            (prefix / "complete").touch()
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)

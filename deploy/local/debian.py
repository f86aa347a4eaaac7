"""Programs that conda-forge lacks, from the packages of Debian or Ubuntu."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from deploy.local.programs import CACHE, FETCHING


@FETCHING
def installed(name: str, package: str) -> Path:
    """From the PATH, or else installed with all that it depends on."""
    if not shutil.which(name):
        _as_root(name, "update")
        _as_root(name, "install", "--no-install-recommends", package)
    return Path(shutil.which(name) or name)


@FETCHING
def unpacked(name: str, *packages: str) -> Path:
    """From the PATH, or else the first of `packages` that holds it.

    They are only unpacked, since installing a server's package would start it as a service.
    """
    if found := shutil.which(name):
        return Path(found)
    folder = CACHE / "debian"
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "usr" / "bin" / name
    for package in packages:
        if not program.exists():
            _unpack(name, folder, package)
    return program


@FETCHING
def unpacked_with_libraries(package: str, libraries: str) -> Path:
    """A folder with `package`, and those that it depends on which match the pattern `libraries`."""
    folder = CACHE / package
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        _unpack(package, folder, package)
        needs = subprocess.check_output(["apt-cache", "depends", package], text=True)
        _unpack(package, folder, *re.findall(rf"Depends: ({libraries})", needs))
        (folder / "complete").touch()
    return folder


def _unpack(name: str, folder: Path, *packages: str) -> None:
    _as_root(name, "update")
    subprocess.run(["apt-get", "-qq", "download", *packages], cwd=folder, check=True)
    for archive in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        archive.unlink()


def _as_root(name: str, *arguments: str) -> None:
    sudo = ["sudo", "--non-interactive"] if os.geteuid() else []
    try:
        subprocess.run([*sudo, "apt-get", "-qq", "-y", *arguments], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise RuntimeError(f"Can't fetch {name} with apt-get: put it on the PATH.") from error

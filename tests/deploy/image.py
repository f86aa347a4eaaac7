"""`make check-image`: builds the Dockerfile with buildah, and uses the image as its own user.

It needs no container engine and no virtual environment. With no `--base` it needs no registry
either, but must run as root, for debootstrap. A failed run leaves its images, to be looked at.
"""

import argparse
import ast
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGE = "localhost/deadpan-check"
DEBIAN_IMAGE = "localhost/deadpan-check-base"
DEBIAN_RELEASE = "bookworm"
PIP_OPTIONS = ("index-url", "extra-index-url", "trusted-host", "proxy", "default-timeout", "cert")
START_SECONDS = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", help="A Debian-like image with Python. Unset, one is made.")
    parser.add_argument("--flavour", choices=["cpu", "cuda"], required=True)
    options = parser.parse_args()
    for program in ["buildah"] if options.base else ["buildah", "debootstrap"]:
        if not shutil.which(program):
            sys.exit(f"{program} is not on the PATH. On Debian: apt-get install {program}")
    if not options.base and os.geteuid() != 0:
        sys.exit("Making a base image needs root. Or name one: make check-image BASE=IMAGE")

    if not options.base:
        make_debian_image()
    build(options.base or DEBIAN_IMAGE, options.flavour)
    check()
    output("buildah", "rmi", IMAGE)
    if not options.base:
        output("buildah", "rmi", DEBIAN_IMAGE)
    print("The image works.")


def output(*command: str | Path, **options) -> str:
    return subprocess.check_output(command, text=True, **options).strip()


@contextmanager
def container_of(image: str) -> Iterator[str]:
    container = output("buildah", "from", "--pull-never", image)
    try:
        yield container
    finally:
        output("buildah", "rm", container)


def make_debian_image() -> None:
    """The least of Debian that has Python, from the mirror that apt uses."""
    print(f"Making a base image of Debian {DEBIAN_RELEASE}.", flush=True)
    targets = ("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {DEBIAN_RELEASE}")
    mirror = output(*targets).split()[:1]  # With none, debootstrap has a default.
    with container_of("scratch") as container:
        folder = Path(output("buildah", "mount", container))
        packages = ("--variant=minbase", "--include=python3-venv,ca-certificates")
        output("debootstrap", *packages, DEBIAN_RELEASE, folder, *mirror)
        shutil.rmtree(folder / "var/cache/apt/archives")
        output("buildah", "commit", "--quiet", "--format=docker", container, DEBIAN_IMAGE)


def build(base: str, flavour: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy_pip_configuration(Path(folder), mounted_at="/etc/xdg/pip")
        command = [
            *("buildah", "build", "--isolation=chroot", "--layers=false", "--force-rm"),
            "--format=docker",  # The OCI format has no health check.
            *("--file=deploy/Dockerfile", "--ignorefile=deploy/Dockerfile.dockerignore"),
            *(f"--build-arg=BASE={base}", f"--build-arg=FLAVOUR={flavour}"),
            *(f"--volume={folder}:/etc/xdg/pip:ro", f"--tag={IMAGE}", "."),
        ]
        subprocess.run(command, cwd=ROOT, check=True)


def copy_pip_configuration(folder: Path, mounted_at: str) -> None:
    """Lets the build reach packages as this machine's pip does. None of it stays in the image."""
    lines = output(sys.executable, "-m", "pip", "config", "list").splitlines()
    configured = dict(line.split("=", 1) for line in lines)
    chosen = {
        option: ast.literal_eval(configured[f"{section}.{option}"])
        for section in ("global", "install", ":env:")  # A later one beats an earlier one.
        for option in PIP_OPTIONS
        if f"{section}.{option}" in configured
    }
    if "cert" in chosen:
        shutil.copy(chosen["cert"], folder / "cert.pem")
        chosen["cert"] = f"{mounted_at}/cert.pem"
    settings = "".join(f"{name} = {' '.join(value.split())}\n" for name, value in chosen.items())
    (folder / "pip.conf").write_text(f"[global]\n{settings}")


def check() -> None:
    config = json.loads(output("buildah", "inspect", "--type=image", IMAGE))["Docker"]["config"]
    deadpan = config["Entrypoint"]
    with container_of(IMAGE) as container:
        # The container shares this machine's network, so it keeps to loopback.
        inside = [
            *("buildah", "run", "--isolation=chroot", f"--volume={ROOT}/examples:/examples:ro"),
            *("--env=DEADPAN_METRICS_HOST=127.0.0.1", f"--env=DEADPAN_METRICS_PORT={free_port()}"),
            *(container, "--"),
        ]
        assert output(*inside, "sh", "-c", "echo $(id -u) $HOME") == "10001 /home/deadpan"

        print("Running the demo.", flush=True)
        replay = [*inside, *deadpan, "replay", "/examples/sample.ndjson"]
        subprocess.run([*replay, "--fresh", "--format=table"], check=True)
        assert '"flagged":true' in output(*replay)  # This time with a store in the user's home.

        print("Serving the page, until the image's health check passes.", flush=True)
        _, *health_check = config["Healthcheck"]["Test"]
        serve_until_healthy([*inside, *deadpan, "serve", "--port=0"], [*inside, *health_check])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def serve_until_healthy(serve: list[str], health_check: list[str]) -> None:
    """The log is shown only on failure, because buildah calls even our stopping it an error."""
    deadline = time.monotonic() + START_SECONDS
    with subprocess.Popen(serve, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            while (answer := subprocess.run(health_check, capture_output=True)).returncode:
                assert server.poll() is None, server.stderr.read().decode()
                assert time.monotonic() < deadline, answer.stderr.decode()
                time.sleep(5)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

"""No container runs here. The files are validated, and their commands run on the local servers."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from deadpan.worker.config import CONFIG_VARIABLE
from deadpan.worker.config.settings import Settings
from deploy.local.programs import from_conda, program
from deploy.local.server import free_port
from tests.harness import invented
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.slow

DEPLOY = Path(__file__).parents[2] / "deploy"
SECRETS = dict.fromkeys(("POSTGRES_PASSWORD", "GRAFANA_PASSWORD", "DEADPAN_SERVE_TOKEN"), "x" * 20)
KNOWN = {CONFIG_VARIABLE, *(f"DEADPAN_{name.upper()}" for name in Settings.model_fields)}


def compose(**variables):
    command = [from_conda("docker-compose", "docker-compose"), "-f", DEPLOY / "compose.yaml"]
    command += [
        "--env-file",
        DEPLOY / ".env.example",
        "--profile",
        "gpu",
        "config",
        "--format=json",
    ]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def kustomize(folder):
    command = [program("kubectl", "kubernetes-client"), "kustomize", DEPLOY / "kubernetes" / folder]
    return list(yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout))


def container(resource):
    [only] = resource["spec"]["template"]["spec"]["containers"]
    return only


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_password(secret):
    assert secret in compose(**SECRETS | {secret: ""}).stderr


def test_compose_keeps_to_loopback_and_mounts_what_exists():
    for service in json.loads(compose(**SECRETS).stdout)["services"].values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(v["source"]).exists() for v in service["volumes"] if v["type"] == "bind")
        assert "healthcheck" in service or "build" in service


@pytest.mark.parametrize("folder", ["base", "gpu"])
def test_kubernetes_manifests_are_valid(folder):
    resources = kustomize(folder)
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    pods = {r["metadata"]["name"]: container(r) for r in resources if r["kind"] == "Deployment"}
    assert all({"livenessProbe", "readinessProbe", "envFrom"} <= p.keys() for p in pods.values())
    assert "/var/lib/deadpan" in {m["mountPath"] for m in pods["deadpan-serve"]["volumeMounts"]}
    assert (pods["deadpan-work"]["image"] == "deadpan:cuda") == (folder == "gpu")
    assert pods["deadpan-work"]["args"][-1] == {"base": "cpu", "gpu": "cuda"}[folder]


def from_compose():
    services = json.loads(compose(**SECRETS, SUBREDDITS="boardgames").stdout)["services"]
    commands = [(s["command"], s["environment"]) for s in services.values() if "build" in s]
    return commands, (DEPLOY / "config/deadpan.toml").read_text()


def from_kubernetes():
    resources = kustomize("base")
    policy, settings = (r["data"] for r in resources if r["kind"] == "ConfigMap")
    commands = [
        (
            [re.sub(r"\$\((\w+)\)", lambda m: settings[m[1]], a) for a in container(r)["args"]],
            settings | SECRETS,
        )
        for r in resources
        if r["kind"] in ("Deployment", "Job")
    ]
    return commands, policy["deadpan.toml"]


@pytest.mark.parametrize("read", [from_compose, from_kubernetes])
def test_their_commands_and_settings_work(read, reddit, topics, postgres, services):
    commands, policy = read()
    Path("mounted.toml").write_text(policy)
    local = {name: value for name, value in os.environ.items() if name.startswith("DEADPAN_")}
    reddit.post(
        [invented.comment(subreddit="boardgames", body="Good. /s", created_utc=int(time.time()))]
    )
    started = []
    for arguments, variables in commands:
        ours = {name: value for name, value in variables.items() if name.startswith("DEADPAN_")}
        assert ours.keys() <= KNOWN and ours[CONFIG_VARIABLE] == "/etc/deadpan/deadpan.toml"
        addresses = {"0.0.0.0": "127.0.0.1", "8000": free_port()}
        process = services.start(
            *(addresses.get(argument, argument) for argument in arguments),
            environment=ours | local | {CONFIG_VARIABLE: "mounted.toml"},
        )
        started.append(process)

    health_check = json.loads(re.search(r"CMD (\[.*\])", (DEPLOY / "Dockerfile").read_text())[1])
    for (arguments, _), process in zip(commands, started, strict=True):
        if arguments == ["migrate"]:
            assert process.wait() == 0
        else:
            port = {"DEADPAN_METRICS_PORT": str(process.wait_ready().port)}
            subprocess.run([sys.executable, *health_check[1:]], env=port, check=True)
    [flag] = wait_until(topics.read_flags, "there is a flag")
    assert flag["source"] == "live" and not flag["actionable"]  # They start in shadow mode.

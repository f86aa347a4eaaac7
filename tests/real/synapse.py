"""Synapse, the Matrix server, on loopback. It is installed from PyPI, and federates with no one."""

import json
import subprocess
import sys
from urllib.request import Request, urlopen

from deploy.local.programs import CACHE, FETCHING
from deploy.local.server import Server

_HOME = CACHE / "matrix-synapse"
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}


class Synapse(Server):
    def prepare(self):
        with FETCHING:
            if not (_HOME / "bin/synapse_homeserver").exists():
                uv = [sys.executable, "-m", "uv", "--quiet"]
                subprocess.run(
                    [*uv, "venv", "--clear", "--python", sys.executable, _HOME], check=True
                )
                subprocess.run([*uv, "pip", "install", "-p", _HOME, "matrix-synapse"], check=True)
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        config = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "signing_key": f"ed25519 a_test {'A' * 43}",
            "macaroon_secret_key": "an-invented-key",
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "report_stats": False,
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "rc_message": _UNLIMITED,
            "rc_registration": _UNLIMITED,
        }
        (self.folder / "homeserver.yaml").write_text(json.dumps(config))

    def command(self):
        return [_HOME / "bin/synapse_homeserver", "--config-path", "homeserver.yaml"]

    def answers(self):
        try:
            return bool(self.ask("login"))
        except OSError:
            return False

    def ask(self, path, message=None, token=None):
        url = f"http://127.0.0.1:{self.port}/_matrix/client/v3/{path}"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = None if message is None else json.dumps(message).encode()
        with urlopen(Request(url, body, headers), timeout=30) as response:
            return json.load(response)

from pathlib import Path

import pytest

from tests.faults.ledger import Ledger
from tests.harness.proxy import Proxy


@pytest.fixture
def ledger(topics, postgres, environment):
    environment(batch_size=100)
    topics.create()
    return Ledger(topics)


@pytest.fixture
def crashing(services):
    """Starts a command that will signal itself at the named point of the commit order."""

    def start(point, *arguments, signal="SIGKILL"):
        program = (Path(__file__).with_name("crashing.py"), point)
        return services.start(*arguments, program=program, environment={"CRASH_WITH": signal})

    return start


@pytest.fixture
def kafka_proxy(topics):
    with Proxy(topics.server.proxied_port, topics.server.proxy_port) as proxy:
        yield proxy

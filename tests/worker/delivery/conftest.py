import pytest

from tests.harness.loopback_chat import LoopbackChat


@pytest.fixture
def chat(environment):
    with LoopbackChat() as server:
        environment(notify_url=server.url, digest_time="off")
        yield server


@pytest.fixture
def every_flag(environment):
    environment(send_every_flag=True)

"""Fixtures for all the tests. Servers start when first needed, and fail the run if they won't."""

import json
import logging
import os
import signal
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from deadpan.model.bundle import load_bundle
from deadpan.model.scorer import Scorer
from deadpan.worker.commands.cli import main
from deadpan.worker.store.database import Database
from deadpan.worker.store.schema import ensure_schema
from deploy.local.kafka import Kafka
from deploy.local.postgres import Postgres
from tests.harness.loopback_discourse import LoopbackDiscourse
from tests.harness.loopback_lemmy import LoopbackLemmy, settings_for
from tests.harness.loopback_llm import LoopbackLlm
from tests.harness.loopback_reddit import LoopbackReddit
from tests.harness.processes import Services
from tests.harness.topics import Topics

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("quick")
logging.getLogger("kafka").setLevel(logging.CRITICAL)
REAL_DATA = os.environ.get("DEADPAN_TEST_DATA")
REAL_DATA = REAL_DATA and Path(REAL_DATA).resolve()


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="make the chaos run a long one")
    parser.addoption(
        "--quick", action="store_true", help="leave out what needs a server, or is slow"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if _is_quick(item)]


def _is_quick(item):
    if item.get_closest_marker("slow") or "postgres" in item.name or "accurate" in item.name:
        return False
    return not {"kafka_server", "postgres_server", "browser", "real_data", "services"} & {
        *item.fixturenames
    }


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """No test sees the developer's settings or store, and none can reach Reddit."""
    for name in list(os.environ):
        if name.startswith("DEADPAN_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def set_settings(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"DEADPAN_{name.upper()}", str(value))

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    set_settings(database_url=f"sqlite:///{tmp_path}/store.db", device="cpu", config="")
    return set_settings


@pytest.fixture
def real_data():
    if not REAL_DATA:
        pytest.skip("needs real comments, which can't be published: set DEADPAN_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def scorer():
    return Scorer(load_bundle("cascade"))


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def deadpan(capfd):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capfd.readouterr()
        handlers = {name: signal.getsignal(name) for name in (signal.SIGINT, signal.SIGTERM)}
        try:
            finished = Finished(main([str(a) for a in arguments]), *capfd.readouterr())
        finally:
            for name, handler in handlers.items():
                signal.signal(name, handler)
        assert finished.status == status, finished.err
        return finished

    return run


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def kafka_server():
    with Kafka() as server:
        yield server


@pytest.fixture
def postgres(postgres_server, environment):
    """The server, with a new database in the settings."""
    postgres_server.start()
    environment(database_url=postgres_server.new_database())
    return postgres_server


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return os.environ["DEADPAN_DATABASE_URL"]


@pytest.fixture
def database(either_store):
    with Database(either_store) as opened:
        ensure_schema(opened)
        yield opened


@pytest.fixture
def sqlite_store():
    with Database(os.environ["DEADPAN_DATABASE_URL"]) as opened:
        ensure_schema(opened)
        yield opened


@pytest.fixture
def topics(kafka_server, environment):
    """Topic names and a group that are this test's alone, in the settings."""
    kafka_server.start()
    created = Topics(kafka_server, f"t{uuid.uuid4().hex[:8]}")
    environment(**created.settings)
    yield created
    created.close()


@pytest.fixture
def reddit(environment):
    with LoopbackReddit() as server:
        environment(**server.settings)
        yield server


@pytest.fixture
def lemmy(request, environment):
    """Lemmy 0.19, unless the test names other software as this fixture's parameter."""
    with LoopbackLemmy(getattr(request, "param", "lemmy-0.19")) as server:
        environment(**settings_for(server))
        yield server


@pytest.fixture
def discourse(environment):
    with LoopbackDiscourse() as server:
        environment(**server.settings)
        yield server


@pytest.fixture
def llm(environment):
    with LoopbackLlm() as server:
        environment(**server.settings)
        yield server


@pytest.fixture
def services(tmp_path):
    with Services(tmp_path) as running:
        yield running

import io
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from deadpan.worker.config.loading import load_settings
from deploy.local.server import free_port
from tests.harness.loopback_chat import SECRET, LoopbackChat

GAMES = "games@lemmy.example"
UNIT = Path("config/systemd/user/deadpan.service")


@pytest.fixture
def chat(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with LoopbackChat() as server:
        yield server


def test_it_writes_files_that_need_no_environment_and_keeps_secrets_apart(
    deadpan, lemmy, chat, monkeypatch
):
    printed = deadpan("init", "-r", GAMES, "--notify", chat.url).out
    assert "  deadpan watch --send\n" in printed and not chat.requests and not UNIT.exists()
    for name in [name for name in os.environ if name.startswith("DEADPAN_")]:
        monkeypatch.delenv(name)
    settings = load_settings()
    assert (settings.communities, settings.notify_url.get_secret_value()) == (GAMES, chat.url)
    token, password = settings.serve_token, settings.lemmy_password
    assert f"#token={token.get_secret_value()}" in printed
    for secret in (SECRET, token.get_secret_value(), password.get_secret_value()):
        assert secret not in Path("deadpan.toml").read_text()
    assert Path("deadpan.secrets.toml").stat().st_mode & 0o777 == 0o600


def test_on_a_terminal_it_asks(deadpan, lemmy, chat, monkeypatch):
    typed = io.StringIO(f"{GAMES}\n{chat.url}\ny\ny\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    deadpan("init")
    assert len(chat.notices) == 1 and UNIT.exists() and load_settings().communities == GAMES


def test_it_sets_up_a_pipe_which_systemd_cannot_run(deadpan, lemmy, chat):
    assert "leave out --systemd" in deadpan("init", "-r", "-", "--systemd", status=1).err
    printed = deadpan("init", "-r", f"-,{GAMES}", "--notify", chat.url).out
    assert "  your-program | deadpan watch --send\n" in printed
    assert load_settings().communities == f"{GAMES},-"


def test_it_overwrites_nothing_unasked(deadpan, lemmy, chat):
    UNIT.parent.mkdir(parents=True)
    for path in (UNIT, Path("deadpan.toml")):
        path.write_text("mine")
        assert "--force" in deadpan("init", "-r", GAMES, "--systemd", status=1).err
        assert path.read_text() == "mine" and not Path("deadpan.secrets.toml").exists()
    deadpan("init", "-r", GAMES, "--systemd", "--force")
    assert load_settings().communities == GAMES


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Name a community"),
        ("-r nowhere@lemmy.example", "check its name"),
        ("-r games", "need no credentials"),
        (f"-r {GAMES} --notify no-url", "Apprise doesn't know"),
        (f"-r {GAMES} --notify CHAT --test-notice", "status 404. Check its URL"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(deadpan, lemmy, chat, arguments, words):
    chat.answer = lambda notice: 404
    said = deadpan("init", *arguments.replace("CHAT", chat.url).split(), status=1).err
    assert words in said and SECRET not in said and not list(Path().glob("*.toml"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(deadpan, lemmy, chat):
    deadpan("init", "-r", GAMES, "--notify", chat.url, "--systemd", "--config", "100% $mine.toml")
    checked = subprocess.run(["systemd-analyze", "verify", UNIT], capture_output=True, text=True)
    assert checked.returncode == 0 and "deadpan" not in checked.stderr, checked.stderr
    assert '"--send" "--config" "100%% $$mine.toml"\nRestart=on-failure' in UNIT.read_text()


def test_status_says_whether_the_community_can_be_read_and_watch_is_running(
    deadpan, lemmy, environment
):
    environment(metrics_port=free_port())
    deadpan("init", "-r", GAMES)
    checks = {row["check"]: row for row in deadpan("status", "--no-model", status=1).rows}
    assert checks["communities"]["state"] == "ok" and "not running" in checks["watch"]["detail"]

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import torch

from deadpan.worker.config.loading import load_settings
from deploy.local.server import free_port
from tests.harness import invented

pytestmark = pytest.mark.slow


def imported_by(code):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_help_imports_no_torch():
    """Nor numpy, which reads its number of threads before `share_cores` could set it."""
    code = "from deadpan.worker.commands.cli import main\n"
    code += "main(['--help']); main(['train', '--help'])"
    assert not imported_by(code) & {"torch", "sqlalchemy", "numba", "numpy", "pydantic_settings"}


def test_commands_that_do_not_score_import_no_torch_numba_or_gensim(
    deadpan, lemmy, llm, environment
):
    environment(digest_time="off")
    deadpan("replay", invented.write("rows", [invented.comment(body="Lovely. /s")]))
    commands = {
        "init -r games@lemmy.example": 0,
        "migrate": 0,
        f"report - --send --confirm --notify json://127.0.0.1:{free_port()}": 0,
        "flags": 0,
        "alerts": 0,
        "reviewers add ann -r games": 0,
        "forget --author maple_wren": 0,
        "dead-letters list": 1,
    }
    code = (
        "import io, sys; from deadpan.worker.commands.cli import main\n"
        "sys.stdin = io.TextIOWrapper(io.BytesIO())\n"
        f"for command, status in {commands}.items(): assert main(command.split()) == status"
    )
    assert not imported_by(code) & {"torch", "numba", "gensim"}


def test_help_opens_with_what_a_newcomer_needs(deadpan):
    listed = re.findall(r"^\W ([a-z][\w-]+)  ", deadpan("--help").out, re.MULTILINE)
    assert listed[:4] == ["init", "watch", "score", "serve"] and listed[-1] == "dead-letters"


def test_scoring_with_accurate_leaves_no_noise_at_exit():
    command = [sys.executable, "-m", "deadpan", "score", "--text", "Hm.", "--model", "accurate"]
    assert (
        "leaked" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )


def test_scoring_and_fine_tuning_import_no_server_and_no_gensim():
    rows = [row | {"label": int("oven" in row["comment"])} for row in invented.labelled(200)]
    invented.write("rows", rows)
    code = (
        "from deadpan.worker.commands.cli import main\n"
        "assert main(['train', 'rows', '--from', 'cascade', '--out', 'tuned']) == 0\n"
        "assert main(['score', '--text', 'x', '--model', 'tuned']) == 0"
    )
    assert not imported_by(code) & {"kafka", "sqlalchemy", "praw", "gensim"}


def test_scoring_imports_nothing_of_training_reports_or_other_models():
    code = (
        "from deadpan.worker.commands.cli import main\n"
        f"assert main(['replay', '{invented.SAMPLE}']) == 0"
    )
    others = {"gensim", "matplotlib", "sklearn", "tokenizers", "transformers", "flask", "praw"}
    assert not imported_by(code) & others


@pytest.mark.parametrize(
    "command", ["--help", "replay --help", "rescore --help", "dead-letters list --help"]
)
def test_help_shows_no_value_beside_a_switch(deadpan, command):
    assert "bool" not in deadpan(*command.split()).out


def test_status_creates_no_file_or_folder(deadpan, monkeypatch, tmp_path):
    deadpan("status")
    monkeypatch.delenv("DEADPAN_DATABASE_URL")
    deadpan("status")
    assert not list(tmp_path.iterdir())
    deadpan("flags")
    assert Path("data/deadpan/deadpan.db").exists()


def test_status_can_leave_the_model_out(deadpan, environment):
    environment(model="nowhere")
    deadpan("status", status=1)
    checks = [row["check"] for row in deadpan("status", "--no-model").rows]
    assert checks == ["settings", "database", "kafka", "reddit", "deliveries"]


def test_flags_beat_variables_which_beat_the_file(environment):
    Path("deadpan.toml").write_text('model = "file"\nbatch_size = 7\nretention = "48h"')
    environment(model="variable", batch_size=8)
    settings = load_settings(model="flag")
    assert (settings.model, settings.batch_size) == ("flag", 8)
    assert settings.retention == timedelta(hours=48)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        ("watch -r soup", {}, "need no credentials"),
        ("ingest", {}, "at least one subreddit"),
        ("work", {}, "DEADPAN_KAFKA_BROKERS"),
        ("replay missing.zst", {}, "Can't open missing.zst"),
        ("flags --since yesterday", {}, "--since"),
        ("flags --config missing.toml", {}, "missing.toml"),
        ("flags", {"retention": "soon"}, "DEADPAN_RETENTION"),
        ("serve", {"serve_token": "hunter2"}, "DEADPAN_SERVE_TOKEN"),
        ("serve --host 0.0.0.0 --no-token", {}, "beyond loopback"),
        ("forget", {}, "--author"),
        ("score --text x --model missing", {}, "no model 'missing'"),
    ],
)
def test_a_mistake_gets_one_line(deadpan, environment, arguments, settings, words):
    environment(**settings)
    finished = deadpan(*arguments.split(), status=1)
    [line] = finished.err.splitlines()
    assert words in line and "hunter2" not in line and not finished.out


def test_without_a_gpu_cuda_is_an_error_and_auto_says_what_it_chose(deadpan, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no GPU was found" in deadpan("score", "--text", "x", "--device", "cuda", status=1).err
    assert "on the CPU" in deadpan("score", "--text", "x", "--device", "auto").err


def test_status_checks_each_part_with_counts(deadpan, topics, postgres, reddit, environment):
    environment(reddit_username="bot")
    dump = invented.write("dump", invented.stream(30))
    deadpan("replay", dump)
    deadpan("replay", dump, "--publish")
    checks = {row["check"]: row for row in deadpan("status").rows}
    assert {row["state"] for row in checks.values()} == {"ok"}
    assert checks["database"]["counts"]["comments"] == 30
    assert checks["kafka"]["counts"] == {f"unread in {topics.backfill}": 30}

    environment(reddit_client_secret="hunter2")
    shown = deadpan("status", "--format", "table", status=1).out
    assert "failed" in shown and "hunter2" not in shown and postgres.password not in shown


def test_a_table_prints_in_a_locale_that_lacks_its_characters(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "deadpan", "score", "--text", "café", "--format", "table"]
    assert b"caf?" in subprocess.run(command, capture_output=True, check=True).stdout


def test_every_mistake_in_the_file_is_told_at_once_with_the_nearest_spelling(deadpan):
    Path("deadpan.toml").write_text(
        'retension = "48h"\nbatch_size = 0\n[policy]\ntreshold = 0.9\n[subreddits.kites]\nmode = 1'
    )
    [said] = deadpan("status", status=1).err.splitlines()
    for words in ("mean retention?", "batch_size", "mean threshold?", "[subreddits.kites]"):
        assert said.count(words) == 1


def test_status_shows_what_is_in_force_and_doubts_an_unknown_variable(deadpan, environment):
    environment(retension="48h")
    Path("deadpan.toml").write_text('[subreddits.kites]\nmode = "shadow"')
    finished = deadpan("status")
    assert "Did you mean DEADPAN_RETENTION?" in finished.err
    detail = finished.rows[0]["detail"]
    assert "retention: 30d" in finished.out and 'r/kites: mode = "shadow"' in detail
    assert "DEADPAN_RETENSION is not a setting" in detail


def test_several_texts_are_not_one_anothers_context(deadpan):
    texts = ["--text", "Lovely. /s"] * 30 + ["--text", "Oh sure, that will help."]
    place = "--author", "fern_owl", "-r", "soup"
    alone, together = (deadpan("score", *given, *place).rows[-1] for given in (texts[-2:], texts))
    assert together["score"] == pytest.approx(alone["score"], abs=1e-4)

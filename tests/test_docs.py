import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

import deadpan as library
from deadpan.worker.commands.cli import app
from deadpan.worker.config.settings import Settings
from docs.generate import ROOT, generated
from tests.harness import invented
from tests.harness.hostility import JAB, fix_hostility
from tests.harness.loopback_chat import LoopbackChat
from tests.harness.waiting import wait_until

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def block(page, language, holding):
    return next(text for text in blocks(page, language) if holding in text)


def commands(text):
    """The arguments of each `deadpan` command in some lines of shell."""
    for line in re.findall(r"(?:^|\| ) *deadpan (.*)", text.replace("\\\n", ""), re.MULTILINE):
        yield shlex.split(line.partition(" | ")[0], comments=True)


@pytest.fixture
def chat():
    with LoopbackChat() as server:
        yield server


def test_nothing_generated_is_stale():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles}


def test_the_pages_that_error_messages_name_exist():
    sources = "".join(path.read_text() for path in ROOT.glob("deadpan/**/*.py"))
    assert {ROOT / name for name in re.findall(r"docs/[\w-]+\.md", sources)} <= set(PAGES)


@pytest.mark.parametrize("page", PAGES[:1] + PAGES[2:], ids=lambda page: page.name)
def test_the_commands_options_and_settings_that_a_page_names_exist(page):
    text = page.read_text()
    inline = re.findall(r"`(deadpan [^`]*)`", text)
    for arguments in commands("\n".join(blocks(page, "sh") + inline)):
        command = get_command(app)
        while hasattr(command, "commands") and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in arguments if re.match(r"--?\w", word)} <= options | {"--help"}
    named = {name.lower() for name in re.findall(r"DEADPAN_([A-Z_]*[A-Z])\b", text)}
    assert named <= {*Settings.model_fields, "config", "test_data", "tools"}


def test_the_picture_of_the_layers_is_the_import_contracts():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    outer, inner = (c["layers"] for c in tools["importlinter"]["contracts"] if "layers" in c)
    top, *others = (layer.replace("deadpan.", "") for layer in outer)
    picture = block("docs/architecture.md", "text", "    commands\n")
    assert picture.splitlines() == [top, *(f"    {layer}" for layer in inner), *others]


def test_the_table_of_packages_has_every_package():
    listed = re.findall(r"^\| `([\w/]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    package = ROOT / "deadpan"
    found = [*package.glob("*/__init__.py"), *package.glob("worker/*/__init__.py")]
    assert {*listed, "worker"} == {str(path.parent.relative_to(package)) for path in found}


@pytest.mark.parametrize("page", ["docs/settings.md", "docs/moderators.md"])
def test_the_example_policy_is_valid(deadpan, page):
    Path("deadpan.toml").write_text(block(page, "toml", "[policy]"))
    assert "deadpan.toml" in deadpan("status", "--no-model").out


def test_init_takes_each_name_that_the_moderators_page_gives(
    deadpan, lemmy, discourse, reddit, chat
):
    table = (ROOT / "docs/moderators.md").read_text().partition("| Platform | Name |")[2]
    names = re.findall(r"`(.*)`", table.partition("\n\n")[0])
    [init, watch] = commands(block("docs/moderators.md", "sh", "deadpan init"))
    reddit.post([invented.comment(subreddit="games")])
    for name in names:
        ours = {"games@lemmy.example": name, "CHAT_ADDRESS": chat.url}
        printed = deadpan(*(ours.get(word, word) for word in init), "--force").out
        assert shlex.join(["deadpan", *watch]) in printed
    assert len(chat.notices) == len(names) == 5


def test_a_feed_as_the_moderators_page_has_it_gives_the_alert_that_the_readme_shows(
    deadpan, chat, environment, monkeypatch
):
    fix_hostility(monkeypatch)
    environment(page_port=0, metrics_port=0, digest_time="off")
    deadpan("init", "-r", "-", "--notify", chat.url)
    lines = [json.loads(block("docs/moderators.md", "json", "link_id"))]
    for number, author in enumerate(["ash_newt", "fern_owl", "ash_newt"]):
        reply = {"id": f"r{number}", "author": author, "body": JAB, "parent_id": lines[-1]["id"]}
        lines.append(lines[0] | reply)
    [watch] = commands(block("docs/moderators.md", "sh", "your-program"))
    usual = os.dup(0)
    with invented.write("feed", lines).open() as feed:
        os.dup2(feed.fileno(), 0)
        try:
            deadpan(*watch)
        finally:
            os.dup2(usual, 0)
            os.close(usual)

    [notice] = chat.notices
    assert "forum:general" in notice and "New rules" in notice
    details = r"\S*[\d@:]\S+|\d|“.*”"
    shown = block("README.md", "text", "getting personal").strip()
    assert re.sub(details, "…", notice) == re.sub(details, "…", shown)


def test_the_library_examples_run_and_the_page_names_all_that_is_public(capsys):
    exec("\n".join(blocks("docs/library.md", "python")), {})
    assert "True Likely sarcasm" in capsys.readouterr().out
    page = (ROOT / "docs/library.md").read_text()
    assert all(f"`{name}`" in page for name in library.__all__)


def test_the_example_feed_is_scored_and_then_erased(deadpan):
    Path("feed").write_text(block("docs/platforms.md", "json", "deletion"))
    assert "1 skipped as forgotten" in deadpan("replay", "feed").err


def test_the_readme_shows_what_score_prints(deadpan, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    command, *shown = block("README.md", "console", "score").splitlines()
    printed = deadpan(*shlex.split(command)[2:], "--format", "table").out
    assert [line.rstrip() for line in printed.splitlines()] == shown


def test_the_short_consumer_prints_a_flag(topics, postgres, services, environment):
    environment(max_live_age="36500d")
    code = block("docs/bots.md", "python", "KafkaConsumer").replace("deadpan.flags", topics.flags)
    topics.create()
    topics.send([invented.comment(body="Lovely. /s")])
    services.start("work")
    consumer = services.start(program=("-u", "-c", code))
    assert "/comments/p1/_/c0/" in wait_until(lambda: consumer.out, "it prints")

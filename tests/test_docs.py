import re
import shlex
from pathlib import Path

import pytest

import deadpan as library
from docs.generate import ROOT, generated
from tests.harness import invented
from tests.harness.waiting import wait_until

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def block(page, language, holding):
    return next(text for text in blocks(page, language) if holding in text)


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


def test_the_example_policy_is_valid(deadpan):
    Path("deadpan.toml").write_text(block("docs/settings.md", "toml", "[policy]"))
    assert "deadpan.toml" in deadpan("status").out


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

"""What the page does when things go wrong, in headless Chromium."""

from itertools import product
from pathlib import Path

import matplotlib.figure
import pytest
from playwright.sync_api import expect

from deadpan.worker.config.policies import Policies
from tests.harness import invented

TOKEN = "k7=Qp2vX9mL4tR8zW1"
SARCASM = "Yeah, because taking our money and going silent always works out so well!"


@pytest.fixture
def database(sqlite_store):
    """These tests are of the browser's side. The other tests of the page run on both stores."""
    return sqlite_store


def marked(numbers, **fields):
    return [invented.comment(n, body=f"Lovely, number {n}. /s", **fields) for n in numbers]


def test_a_wrong_token_is_explained_in_view_and_a_right_one_may_hold_an_equals_sign(visit, feed):
    feed(marked([1]))
    page, _ = visit(token=TOKEN)
    field, problem = (
        page.get_by_label("This server wants its token"),
        page.locator("#unlock .problem"),
    )
    for wrong, said in (
        ("wrong", "That token is wrong."),
        (f"“{TOKEN}”", "without quotation marks"),
    ):
        field.fill(wrong)
        field.press("Enter")
        expect(problem).to_contain_text(said)
        expect(problem).to_be_in_viewport()
    page.reload()
    field.fill(TOKEN)
    field.press("Enter")
    expect(page.locator("#flags article")).to_have_count(1)
    expect(field).to_be_hidden()


def test_older_flags_fail_beside_their_button_and_then_take_the_focus(visit, feed):
    feed(marked(range(100)))
    page, proxy = visit()
    cards, older = page.locator("#flags article"), page.locator("#older")
    expect(cards).to_have_count(50)
    proxy.failing = "api/queue?"
    older.press("Enter")
    expect(page.locator("#end .problem")).to_have_text("The server isn't answering (status 502).")
    expect(page.locator("#end .problem")).to_be_in_viewport()

    proxy.failing = None
    older.press("Enter")
    expect(cards.nth(50)).to_be_focused()
    expect(cards).to_have_count(100)
    expect(older).to_be_hidden()  # There are exactly twice 50.
    expect(page.locator(".problem:visible")).to_have_count(0)


def test_a_failed_change_of_subreddit_leaves_none_of_the_old_flags(visit, feed):
    feed(marked(range(60)) + marked([70], subreddit="soup"))
    page, proxy = visit()
    expect(page.locator("#older")).to_have_text("Older flags")
    proxy.failing = "subreddits=soup"
    page.locator("#filter input").fill("soup")
    page.keyboard.press("Enter")
    expect(page.locator("#end .problem")).to_be_in_viewport()
    expect(page.locator("#flags article")).to_have_count(0)
    proxy.failing = None
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#flags article")).to_contain_text(["number 70"])
    expect(page.locator("#flags article")).to_have_count(1)


def test_the_trial_form_says_only_what_is_so(visit, deadpan):
    score = deadpan("score", "--text", SARCASM).rows[0]["score"]
    Path("policy.toml").write_text(
        f'[subreddits.quiet]\nmode = "off"\n[subreddits.strict]\nthreshold = {score + 0.00002}'
    )
    page, _ = visit("#try", policies=Policies(Path("policy.toml")))
    expect(page.locator("#parent-note")).to_contain_text("only a little")
    expect(page.get_by_label("What it answers")).to_be_enabled()

    def try_out(subreddit, author=""):
        page.get_by_label("Comment", exact=True).fill(SARCASM)
        page.get_by_label("Author").fill(author)
        page.locator("#score [name=subreddit]").fill(subreddit)
        with page.expect_response("**/api/score"):
            page.keyboard.press("Enter")
        return page.locator("#result")

    expect(try_out("any")).to_contain_text("The highlighted words counted most")
    expect(try_out("quiet")).to_contain_text("Not flagged: the subreddit is switched off")
    just_under = try_out("strict")
    expect(just_under).to_contain_text("Would not be flagged")
    expect(just_under).to_contain_text("% likely to be sarcastic")
    expect(just_under.locator("mark")).to_have_count(0)
    words = just_under.locator(".shares").text_content().split()
    assert words[3:5] == ["is", "under"] and float(words[2]) < float(words[7])

    try_out("any", author="a" * 300)
    expect(page.locator("#score .problem")).to_have_text(
        "Author: it is longer than the limit of 200 characters."
    )


def test_the_evaluation_report_can_be_read_on_a_phone(browser, deadpan, monkeypatch):
    figures, figure = [], matplotlib.figure.Figure
    save = figure.savefig
    monkeypatch.setattr(figure, "savefig", lambda f, *a, **o: figures.append(f) or save(f, *a, **o))
    rows = [{"comment": f"Row {n} is fine.", "label": int(n < 2)} for n in range(500)]
    deadpan("evaluate", invented.write("rows", rows), "--report", "report.html")
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        page = context.new_page()
        page.goto(Path("report.html").resolve().as_uri())
        expect(page.locator("body")).to_contain_text("0.4% are sarcastic")
        pixels_a_point = page.locator("img").first.bounding_box()["width"] / 72
    legends = [(f, text) for f in figures if (box := f.axes[0].get_legend()) for text in box.texts]
    assert "0.4% sarcastic" in [text.get_text() for _, text in legends]
    assert all(text.get_size() * pixels_a_point / f.get_figwidth() >= 11 for f, text in legends)


def test_every_column_of_a_report_is_in_view(browser, deadpan):
    name = "forum:" + "a-very-long-name" * 4
    rows = [row | {"subreddit": name} for row in invented.labelled(60)]
    file, models = invented.write("rows", rows), ["--model", "cascade"] * 2
    commands = ["summary", file, "--by", "day"], ["compare", file, *models]
    with browser.new_context() as context:
        page = context.new_page()
        for command, width in product(commands, (360, 1000)):
            if not (report := Path(f"{command[0]}.html")).exists():
                deadpan(*command, "--report", report)
            page.set_viewport_size({"width": width, "height": 740})
            page.goto(report.resolve().as_uri())
            overflows = page.locator("th, td").evaluate_all(
                "cells => cells.map(c => c.scrollWidth > c.clientWidth + 1"
                " || c.getBoundingClientRect().right > innerWidth)"
            )
            assert len(overflows) > 5 and not any(overflows), (command, width)

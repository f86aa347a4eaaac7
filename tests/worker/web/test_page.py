"""The page, in headless Chromium."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from deploy.local.debian import installed
from tests.harness import invented, stored

SARCASM = "😀😀 Yeah, because taking our money and going silent always works out so well!"
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    program = os.environ.get("CHROMIUM") or installed("chromium", "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser, deadpan):
    comments = [
        invented.comment(1, body=SARCASM),
        invented.comment(2, body=f"{MARKUP} {'W' * 300} /s", author="<i>x</i>", subreddit="soup"),
    ]
    deadpan("replay", invented.write("dump", comments))
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        yield context.new_page()


def test_scoring_and_reviewing(page, services):
    _, url = services.serve()
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(url)

    cards = page.locator("#flags article")
    expect(cards).to_have_count(2)
    expect(cards.first).to_contain_text(MARKUP)
    assert page.locator("#flags img, #flags i").count() == 0 and page.title() == "deadpan"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Comment", exact=True).fill(SARCASM)
    with page.expect_response("**/api/score") as answer:
        page.get_by_role("button", name="Score").click()
    spans = sorted(answer.value.json()["evidence"]["spans"], key=lambda span: span["start"])
    expect(page.locator("#result mark").first).to_be_visible()
    marks = page.locator("#result mark").all_text_contents()
    assert marks == [SARCASM[span["start"] : span["end"]] for span in spans]

    page.locator("#filter input").fill("gardening")
    page.get_by_role("button", name="Show").click()
    expect(cards).to_have_count(1)
    expect(cards.get_by_role("link")).to_have_attribute(
        "href", "https://www.reddit.com/comments/p1/_/c1/"
    )
    cards.get_by_role("button", name="Wrong").click()
    expect(cards.get_by_role("button", pressed=True)).to_have_text("Wrong")
    page.reload()
    expect(cards.get_by_role("button", pressed=True)).to_have_text("Wrong")
    assert stored.query("SELECT id FROM comments WHERE NOT feedback") == [("t1_c1",)]
    assert not errors and all(address.startswith(url) for address in requested)


def test_the_page_asks_for_the_token(page, services, environment):
    environment(serve_token="an-invented-token-for-tests")
    page.goto(services.serve()[1])
    for token, problem in (("wrong", "That token is wrong."), ("an-invented-token-for-tests", "")):
        page.get_by_label("This server wants its token").fill(token)
        page.get_by_role("button", name="Unlock").click()
        expect(page.locator("#review > .problem")).to_have_text(problem)
    expect(page.locator("#flags article")).to_have_count(2)
    expect(page.locator("#unlock")).to_be_hidden()

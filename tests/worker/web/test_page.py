"""Reviewing, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from deadpan.worker.store.erasure import forget_comments
from deadpan.worker.store.reviews import Reviewer, add_reviewer, record_answer
from tests.harness import invented, stored
from tests.harness.feeding import Feeder
from tests.harness.site import check_access, look_for_changes
from tests.harness.waiting import wait_until

SARCASM = "😀😀 Yeah, because taking our money and going silent always works out so well!"
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
FILLER = "The council met on Tuesday and agreed to repair the old bridge before the frost. "


def marked(numbers, **fields):
    return [invented.comment(n, body=f"Lovely, number {n}. /s", **fields) for n in numbers]


def answers():
    return dict(stored.query("SELECT comment_id, answer FROM reviews"))


def test_a_flag_shows_what_it_answers_as_text_and_keeps_its_highlights_in_view(visit, feed):
    long = f"{FILLER * 6}{SARCASM} {FILLER * 6}"
    [*_, verdict] = feed(
        [
            invented.comment(1, body=f"Refunds are off. {MARKUP}", author="AutoModerator"),
            invented.comment(9, link_title="A <i>sale</i>"),
            *marked([2], parent_id="t1_c1", author="<i>x</i>"),
            invented.comment(3, body=f"{MARKUP} {'W' * 300} /s", parent_id="t1_x", link_id="t3_p2"),
            invented.comment(4, body=long),
        ],
        threshold=0,
    )
    page, _ = visit()
    folded, orphan, reply = (page.locator(f"[data-id=t1_c{n}]") for n in (4, 3, 2))
    expect(reply.locator("dd")).to_have_text(["A <i>sale</i>", f"Refunds are off. {MARKUP}"])
    expect(orphan.locator("dd")).to_contain_text(["don't have its title", "don't have that"])
    expect(orphan).to_contain_text(MARKUP)
    assert page.locator("#flags img, #flags i").count() == 0 and page.title() == "deadpan"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(reply.get_by_role("link")).to_have_attribute(
        "href", "https://www.reddit.com/comments/p1/_/c2/"
    )

    spans = sorted(verdict.evidence.spans, key=lambda span: span.start)
    expect(folded.locator("mark")).to_have_text([long[s.start : s.end] for s in spans])
    expect(folded).to_contain_text("[…]")
    assert spans and folded.locator(".body").evaluate("b => b.scrollHeight <= b.clientHeight")
    expect(folded.get_by_text("Log-odds")).to_be_hidden()
    folded.get_by_role("button", name="Show all").click()
    assert folded.locator(".body").text_content() == long


def test_the_keys_move_answer_and_undo(visit, feed):
    feed(marked(range(4)))
    before = stored.document_counts()
    page, _ = visit()
    expect(page.locator("#counts")).to_have_text("4 to review, of 4 flags")
    page.keyboard.type("j123")
    wait_until(lambda: len(answers()) == 3, "three answers are saved")
    assert answers() == {"t1_c3": "sarcastic", "t1_c2": "sincere", "t1_c1": "unsure"}
    expect(page.locator("[data-id=t1_c0]")).to_be_focused()
    expect(page.locator("#counts")).to_have_text("1 to review, of 4 flags")

    page.keyboard.type("uu")
    wait_until(lambda: answers() == {"t1_c3": "sarcastic"}, "two are taken back")
    expect(page.locator("[data-id=t1_c2]")).to_be_focused()
    assert stored.document_counts() == before
    page.reload()
    expect(page.locator("#flags article").last.get_by_role("button", pressed=True)).to_have_text(
        "Sarcastic"
    )


def test_the_queue_is_filtered_sorted_and_spot_checked(visit, feed):
    plain = [invented.comment(n, subreddit="soup") for n in range(100, 140)]
    verdicts = feed([*marked([1, 2], subreddit="soup"), *marked([3], subreddit="kites"), *plain])
    feed(marked([4], subreddit="trams"))
    page, _ = visit("?subreddit=soup")
    cards = page.locator("#flags article")
    expect(cards).to_have_count(2)
    expect(page.locator("#subreddits option")).to_have_count(3)
    page.locator("#filter input").fill("r/Kites")
    page.keyboard.press("Enter")
    expect(cards).to_have_count(3)

    with page.expect_response("**/api/queue?*"):
        page.get_by_label("Order").select_option("score")
    flags = sorted((v for v in verdicts if v.flagged), key=lambda verdict: -verdict.score)
    expect(cards).to_contain_text([f"number {v.comment_id[-1]}" for v in flags])

    page.get_by_role("button", name="Stop showing r/kites").click()
    page.get_by_label("Spot check unflagged").check()
    cards.filter(has_text="Spot check").first.get_by_role("button", name="Sarcastic").click()
    wait_until(answers, "it is saved")
    page.get_by_role("link", name="Results").click()
    expect(page.locator("#qualities")).to_contain_text("100% were sarcastic, and missed: 1 of 1")


def test_new_flags_are_announced_and_erased_ones_go_and_nothing_moves(visit, feed, database):
    feed(marked(range(12)))
    page, _ = visit()
    reading = page.locator("[data-id=t1_c5]")
    reading.focus()
    top = reading.bounding_box()["y"]
    feed(marked([20, 21]))
    forget_comments(database, ["t1_c10"], 0)
    for name, answer in (("ann", "sarcastic"), ("bob", "sincere")):
        record_answer(database, ["t1_c9"], Reviewer(name, ()), answer)
    look_for_changes(page)

    expect(page.locator("#newer")).to_have_text("Show 2 new")
    expect(page.locator("#flags article")).to_have_count(11)
    expect(page.locator("[data-id=t1_c9] .answers")).to_contain_text(
        "Reviewers disagree. ann: sarc"
    )
    assert reading.bounding_box()["y"] == pytest.approx(top, abs=1) and top < 740
    page.locator("#newer").click()
    expect(page.locator("[data-id=t1_c21]")).to_be_focused()


def test_a_team_member_sees_their_own_flags_and_no_view_has_serious_faults(visit, feed, database):
    feed(marked([1]) + marked([2, 3], subreddit="soup"))
    token = add_reviewer(database, "ann", ["soup"], 0)
    page, _ = visit()
    page.get_by_label("This server wants its token").fill(token)
    check_access(page)
    page.keyboard.press("Enter")
    expect(page.locator("#counts")).to_have_text("2 to review, of 2 flags")
    assert page.locator("#flags article").first.bounding_box()["y"] < 740 * 0.45
    check_access(page)

    page.get_by_role("link", name="Try a comment").click()
    expect(page.get_by_label("Author")).to_be_hidden()
    page.get_by_label("Comment", exact=True).fill(SARCASM)
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#result mark").first).to_be_visible()
    check_access(page)


def test_a_language_models_grade_shows_as_a_models_and_filters(visit, feed, deadpan, llm):
    feed([invented.comment(0, body="Lovely, you fool. /s"), invented.comment(1, body="Hm. /s")])
    deadpan("grade")
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(2)
    page.get_by_label("Language model says").select_option("hostile")
    expect(page.locator("#flags .opinion")).to_have_text(
        "The language model stand-in says that it is clearly sarcastic, and mocks someone in the "
        "conversation."
    )
    expect(page.locator("#counts")).to_have_text("1 to review, of 1 flag")
    feed(marked([5]))
    look_for_changes(page)
    page.get_by_role("button", name="Sarcastic").click()
    expect(page.locator("#counts")).to_have_text("All done: 1 flag reviewed")
    expect(page.locator("#newer")).to_be_hidden()
    expect(page.locator("#flags .answers")).to_contain_text("You: sarcastic")


def test_a_parent_that_is_forgotten_leaves_an_open_page(visit, feed, database):
    feed([invented.comment(1, body="I live on Alder Row."), *marked([2], parent_id="t1_c1")])
    page, _ = visit()
    card = page.locator("[data-id=t1_c2]")
    expect(card).to_contain_text("Alder Row")
    forget_comments(database, ["t1_c1"], 0)
    look_for_changes(page)
    expect(card).to_contain_text("we don't have that comment")
    expect(card).not_to_contain_text("Alder Row")


def test_the_view_follows_the_address_and_the_keys_work_after_choosing(visit, feed):
    feed(marked([1]) + marked([2], subreddit="soup"))
    page, _ = visit("?subreddit=Gardening")
    expect(page.locator("#counts")).to_have_text("1 to review, of 1 flag")
    page.locator("nav a[href='#results']").click()
    page.locator("nav a[href='#review']").click()
    page.locator("#filter input").fill("soup")
    page.keyboard.press("Enter")
    expect(page.locator("#flags article")).to_have_count(2)
    page.keyboard.type("j1")
    wait_until(lambda: answers() == {"t1_c2": "sarcastic"}, "it is saved")
    page.go_back()
    expect(page.locator("#results-view")).to_be_visible()
    expect(page.locator("#chosen li")).to_have_count(1)


def test_a_new_flag_with_an_old_date_is_shown_first(visit, feed):
    feed(marked(range(55)))
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(50)
    feed(marked([99], created_utc=1_500_000_000))
    look_for_changes(page)
    page.get_by_role("button", name="Show 1 new").click()
    expect(page.locator("[data-id=t1_c99]")).to_be_focused()
    page.get_by_role("button", name="Older flags").click()
    expect(page.locator("#flags article")).to_have_count(56)


def test_disagreements_and_spot_checks_are_listed_and_undo_outlasts_the_view(visit, feed, database):
    feed([*marked([1, 2]), invented.comment(3), invented.comment(4)])
    for comment, name, answer in [
        *((f"t1_c{n}", "ann", "sincere") for n in (1, 2, 4)),
        ("t1_c1", "bob", "sarcastic"),
        ("t1_c2", "bob", "unsure"),
        ("t1_c3", "", "sincere"),
    ]:
        record_answer(database, [comment], Reviewer(name, ()), answer)

    def own_answers():
        return stored.query("SELECT answer FROM reviews WHERE reviewer = ''")

    page, _ = visit()
    cards = page.locator("#flags article")
    expect(page.locator("#counts")).to_have_text("All done: 2 flags reviewed")
    page.get_by_label("List").select_option("disagreements")
    expect(cards).to_have_text([re.compile("number 1.*Reviewers disagree", re.S)])
    expect(page.locator("#counts")).to_have_text("1 disagreement")
    page.get_by_label("List").focus()
    page.get_by_label("List").select_option("spot_checks")
    expect(cards).to_have_text([re.compile("Spot check.*You: sincere", re.S)])
    page.keyboard.type("j1")
    wait_until(lambda: own_answers() == [("sarcastic",)], "the spot check is changed")

    page.get_by_label("List").select_option("Flags")
    page.get_by_role("link", name="Results").click()
    page.get_by_role("link", name="Review").click()
    expect(cards).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("[data-id=t1_c3]")).to_be_focused()
    wait_until(lambda: own_answers() == [("sincere",)], "that is undone")


def test_a_mistyped_subreddit_says_so_and_signing_out_clears_the_filter(visit, feed):
    feed(marked([1]))
    page, _ = visit(
        "?subreddit=gardning#token=secret-of-some-length", token="secret-of-some-length"
    )
    said = page.locator("#filter .problem")
    expect(said).to_have_text("No flag is stored from r/gardning. Is it spelt right?")
    page.get_by_role("link", name="Results").click()
    page.locator("#filter input").fill("gardening, sop")
    page.keyboard.press("Enter")
    expect(said).to_contain_text("from r/gardning or r/sop.")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("This server wants its token").fill("secret-of-some-length")
    page.keyboard.press("Enter")
    expect(page.locator("#flags article")).to_have_count(1)
    expect(said).to_be_hidden()


def test_a_feeds_community_is_shown_typed_and_tried_in_one_way(visit, feed):
    names = ["off topic", "c++", "help, tips", "politics"]
    feed([c for n, name in enumerate(names) for c in marked([n], platform="forum", subreddit=name)])
    feed(marked([9], subreddit="politics"))
    page, _ = visit()
    expect(page.locator("#flags article")).to_have_count(5)
    for name in names:
        page.locator("#filter input").fill(f"forum:{name}")
        page.keyboard.press("Enter")
        expect(page.locator("#flags .where")).to_have_text(
            [re.compile(re.escape(f"forum:{name} ·"))]
        )
        page.get_by_role("button", name=f"Stop showing forum:{name}").click()

    page.get_by_role("link", name="Try a comment").click()
    page.get_by_label("Comment", exact=True).fill("Hm.")
    page.get_by_label("Author").fill("maple_wren")
    page.locator("#score [name=subreddit]").fill("forum:c++")
    with page.expect_response("**/api/score") as scored:
        page.keyboard.press("Enter")
    assert scored.value.json()["context"]["author_comments"] == 4


def test_a_card_says_that_it_was_edited_since_its_answer(visit, database, scorer):
    feeder = Feeder(database, scorer)
    feeder.feed(marked([1, 2]))
    page, proxy = visit()
    kept, changed = (page.locator(f"[data-id=t1_c{n}] .answers") for n in (1, 2))
    expect(page.locator("#flags article")).to_have_count(2)
    page.keyboard.type("j11")
    expect(page.locator("#counts")).to_have_text("All done: 2 flags reviewed")

    def edit(number, body, at):
        feeder.feed([invented.comment(number, body=body, edited_utc=1_700_001_000 + at)], f"e{at}")

    def labels():
        return stored.query("SELECT feedback FROM comments ORDER BY id")

    edit(1, "Lovely, number 1!! /s", 1)
    edit(2, "Dreadful, and I mean the rain. /s", 2)
    look_for_changes(page)
    expect(kept).to_contain_text("Edited since this answer. It then read: Lovely, number 1. /s")
    expect(changed).to_contain_text("Edited since this answer, which no longer counts.")
    assert labels() == [(True,), (None,)]

    page.locator("[data-id=t1_c2]").get_by_role("button", name="Sincere").click()
    expect(changed).to_have_text(re.compile(r"^You: sincere, \w+ \d+$"))
    proxy.failing = "api/reviews"
    page.locator("[data-id=t1_c1]").get_by_role("button", name="Sincere").click()
    edit(1, "The hall is shut on Sunday. /s", 3)  # Before that answer arrives.
    proxy.failing = None
    expect(kept).to_contain_text("You: sincere")
    assert labels() == [(None,), (False,)]

"""What an author's past and a conversation add to a score, and what they never do."""

import pytest

from deadpan import Detector
from deadpan.model.context import build_context
from deadpan.model.documents import MemoryDocuments
from deadpan.scoring.detector import MOST_OVERDUE_VECTORS
from deadpan.scoring.inputs import read_items
from deadpan.scoring.utterances import Threads
from tests.harness import invented

INSULT = "You are an idiot and you have no idea what you are talking about."
DOUBTFUL = "Maybe try reading what I wrote."


def comments(rows):
    return [comment for comment, _ in read_items(rows)]


def exchange(*authors):
    """Each answers the one before."""
    return [
        invented.comment(
            n, author=author, body=DOUBTFUL, parent_id=f"t1_c{n - 1}" if n else "t3_p1"
        )
        for n, author in enumerate(authors)
    ]


def test_two_people_trade_replies_only_when_one_answers_the_others_answer():
    said = Threads().follow(
        comments(exchange("ash", "elm", "ash", "ash", "ash", "oak", None, None))
    )
    assert [u.is_reply for u in said] == [False] + [True] * 7
    assert Threads().follow(comments([DOUBTFUL]))[0].is_reply is None
    assert [u.trades_replies for u in said] == [False, False, True] + [False] * 5


def test_a_reply_and_a_hostile_parent_raise_hostility(scorer):
    def last(rows):
        return Detector(scorer).score(rows)[-1].hostility

    first, reply = exchange("ash", "elm")
    apart = last([first, reply | {"parent_id": "t3_p1"}])
    assert apart < last([first, reply]) < last([first | {"body": INSULT}, reply])


def test_a_quarrelsome_past_shifts_a_score_and_never_makes_a_plain_comment_hostile(scorer):
    past = [invented.comment(n, body=INSULT, subreddit=None) for n in range(1, 200)]
    later = [
        invented.comment(200 + n, body=body) for n, body in enumerate([DOUBTFUL, "It rained."])
    ]
    unknown, known = (Detector(scorer).score(later, history) for history in ([], past))
    assert known[0].hostility > 1.5 * unknown[0].hostility
    assert known[1].hostility < 0.05


def test_a_past_is_made_of_the_words_alone_so_it_cannot_feed_on_itself(scorer):
    said = Threads().follow(comments([invented.comment(n, body=INSULT) for n in range(20)]))
    scores = scorer.score(said, MemoryDocuments(scorer.embedders))
    assert len({utterance.text_probabilities for utterance in scores.utterances}) == 1
    assert scores.hostilities[-1] > scores.hostilities[0]


def test_a_history_counts_as_if_it_had_been_scored(scorer):
    rows = invented.stream(200, authors=8)
    whole, rest = Detector(scorer).score(rows)[150:], Detector(scorer).score(rows[150:], rows[:150])
    assert [v.hostility for v in rest] == pytest.approx([v.hostility for v in whole], abs=1e-4)


def test_hostility_is_guarded_for_other_languages_and_for_names_of_groups(scorer):
    foreign = "Du Idiot, du bist so ein Troll, dein Kommentar ist wirklich dumm und idiotisch."
    texts = [INSULT, foreign, "Many Muslims fast at this time of year.", "I am a gay woman."]
    insult, *others = (verdict.hostility for verdict in Detector(scorer).score(texts))
    assert insult > 0.5 and max(others) <= 0.1


@pytest.mark.parametrize(("source", "made"), [("live", MOST_OVERDUE_VECTORS), ("backfill", 40)])
def test_a_live_batch_waits_for_only_a_few_missing_vectors(scorer, source, made):
    rows = [invented.comment(n, author=f"user_{n % 40}", subreddit=None) for n in range(160)]
    documents = scorer.remember(Threads().follow(comments(rows[:120])))
    batch = comments(rows[120:])
    scored = Detector(scorer).score_with_context(batch, documents, sources=[source] * 40)
    assert len(scored.verdicts) == 40 and len(scored.snapshots) == made


def test_a_vector_that_falls_due_is_always_made_so_that_scores_are_repeatable(scorer):
    rows = [invented.comment(n, author=f"user_{n % 40}", subreddit=None) for n in range(120)]
    said = Threads().follow(comments(rows))
    context = build_context(said[80:], scorer.remember(said[:80]), scorer.embedders, 0)
    assert len(context.snapshots) == 40

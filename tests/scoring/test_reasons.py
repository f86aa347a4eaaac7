import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadpan import Detector
from deadpan.features.text.cleaning import clean
from deadpan.messages.verdict import EvidenceSpan
from deadpan.model.documents import MemoryDocuments
from deadpan.model.explanation import all_evidence_spans, evidence_spans
from deadpan.model.utterance import Utterance
from deadpan.scoring.verdicts import reason_for_score
from tests.harness import invented

ONLY_TEXT = (2.5, 0, 0, 0, 0)


def reason(text, phrase, terms=ONLY_TEXT):
    start = text.index(phrase)
    return reason_for_score(0.93, 0.9, text, [EvidenceSpan(start, start + len(phrase), 1)], terms)


@pytest.mark.parametrize(
    ("text", "phrase", "grounds"),
    [
        (
            "Yeah, that will fix the roof.",
            "Yeah, that will",
            "ready agreement in the opening words",
        ),
        ("It broke again. I am shocked.", "I am shocked.", "feigned surprise in the closing words"),
        (
            "The plan for the roof is clearly the work of a master builder.",
            "is clearly the",
            "overdone certainty in mid-sentence",
        ),
        (
            "We met on Monday.\n\nWho needs roofs? They cost money. We left.",
            "Who needs roofs?",
            "a rhetorical question in sentence 2 of 4",
        ),
        (
            "Roofs are overrated in winter.",
            "Roofs are overrated",
            "a turn of phrase in the opening",
        ),
    ],
)
def test_a_reason_names_the_kind_of_cue_and_its_place(text, phrase, grounds):
    assert reason(text, phrase).startswith(f"Likely sarcasm (score 0.93): {grounds}")


def test_context_is_named_only_where_the_flag_depends_on_it():
    said = "Wow, a roof.", "Wow, a roof."  # The threshold's log-odds are 2.2.
    assert reason(*said, (2.3, 0, 1, 0.5, 0)).endswith("an exclamation in the opening words")
    assert reason(*said, (2, 0, 0.3, 0.5, 0)).endswith("words; the author's habit of /s")
    assert reason(*said, (2.15, 0, 0.1, -0.01, 0)).endswith("words; the subreddit's usual tone")
    assert reason(*said, (2, 0, 0, 0, 0.5)).endswith("the exchange that it is part of")
    assert "0.93): the author's habit of /s; an exclamation" in reason(*said, (1, 0, 0, 1.5, 0))


@given(st.lists(st.floats(-3, 3), min_size=5, max_size=5), st.integers(1, 2000))
def test_a_reason_fits_a_report(terms, sentences):
    text = "It rained on us. " * sentences + "Who needs roofs? " + "It is wet here. " * sentences
    assert len(reason(text, "Who needs roofs?", terms)) <= 100


def test_evidence_is_phrases_and_a_reason_quotes_none(scorer):
    bodies = [comment["body"] for comment in invented.stream(60, marked=1)]
    bodies = [body.removesuffix(" /s") for body in bodies] + ["But. Who needs an oven? Sure."]
    for body, verdict in zip(bodies, Detector(scorer, explain_all=True).score(bodies), strict=True):
        spans = sorted((span.start, span.end) for span in verdict.evidence.spans)
        assert spans and all(len(body[start:end].split()) >= 2 for start, end in spans)
        assert all(one[1] < other[0] for one, other in pairwise(spans))
        assert not re.search("bus|patch|law|oven|team|printer", verdict.reason)


def test_a_table_shows_the_words_even_where_it_cuts_the_comment(deadpan, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    body = "The council met on Tuesday. " * 12 + "Yeah, because that worked so well last time!"
    shown = deadpan("score", "--text", body, "--threshold", 0.01, "--format", "table").out
    assert re.search('Cue: ".*because', shown)


def test_evidence_found_together_is_what_each_comment_gets_alone(scorer):
    bodies = [row["body"] for row in invented.stream(120)] + ["", "`code`", "Sure. " * 80]
    batch = [Utterance(clean(body)) for body in bodies]
    strongest = scorer.score(batch, MemoryDocuments(scorer.embedders)).strongest
    together = all_evidence_spans(scorer, [(batch[row], strongest[row]) for row in strongest])
    for utterance, spans in zip(batch, together, strict=True):
        weights = [span.weight for span in evidence_spans(scorer, utterance)]
        assert [span.weight for span in spans] == pytest.approx(weights, abs=1e-4)

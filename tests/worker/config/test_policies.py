import hashlib
import math
import time
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from deadpan.errors import UserError
from deadpan.worker.config.policies import Policies
from deadpan.worker.store.schema import throwaway_store
from tests.harness import invented, stored
from tests.harness.feeding import Feeder

CONFIG = Path("deadpan.toml")
SARCASM = "😀 **Yeah, because** taking our money and going silent always works out so well!"


@pytest.fixture
def verdict_on(scorer):
    """Gives the verdict on a new live comment, under whatever deadpan.toml says by then."""
    with throwaway_store() as database:
        feeder = Feeder(database, scorer, Policies(CONFIG))

        def verdict(body=SARCASM, **fields):
            fresh = {"id": f"n{time.time_ns()}", "created_utc": int(time.time()), "body": body}
            return next(
                iter(feeder.feed([invented.comment(**fresh, **fields)], source="live")), None
            )

        yield verdict


def test_without_a_policy_a_live_flag_is_actionable(verdict_on):
    assert verdict_on().actionable and verdict_on("It is Tuesday. /s").actionable
    assert not verdict_on("It is Tuesday.").flagged
    assert not verdict_on(author="AutoModerator").flagged


def test_each_subreddit_has_its_own(verdict_on):
    CONFIG.write_text(
        '[policy]\nexempt_authors = ["u/Helper_Bot"]\n'
        '[subreddits.Quiet]\nmode = "shadow"\n[subreddits."r/gone"]\nmode = "off"\n'
        "[subreddits.strict]\nthreshold = 0.01\n[subreddits.jokes]\nflag_marked = false\n"
    )
    shadowed = verdict_on(subreddit="QUIET")
    assert shadowed.flagged and not shadowed.actionable
    assert verdict_on(subreddit="gone") is None
    assert verdict_on("It is Tuesday.", subreddit="strict").flagged
    assert not verdict_on(subreddit="strict", author="helper_bot").flagged
    unflagged = verdict_on("It is Tuesday. /s", subreddit="jokes")
    assert unflagged.marker and not unflagged.flagged


def test_mocking_is_flagged_only_where_the_policy_asks(verdict_on):
    def mocking_flags():
        return REGISTRY.get_sample_value(
            "deadpan_flags_total", {"source": "live", "cause": "mocking"}
        )

    CONFIG.write_text("[subreddits.strict]\nflag_mocking = true")
    before, body = mocking_flags(), "tHe MeEtInG iS oN tUeSdAy"
    usual, strict = verdict_on(body), verdict_on(body, subreddit="strict")
    assert (usual.tone, usual.flagged) == ("mocking", False)
    assert strict.actionable and strict.reason.startswith("Mocking")
    assert mocking_flags() == before + 1


def test_a_tone_is_stored_with_its_verdict(deadpan, either_store):
    bodies = "Fine. /s", "Fine. /j", "Fine. /srs", "Fine."
    rows = [invented.comment(number, body=body) for number, body in enumerate(bodies)]
    deadpan("replay", invented.write("dump", rows))
    tones = [row["tone"] for row in deadpan("flags", "--all").rows]
    assert tones == ["sarcasm", "joke", "serious", None]


@pytest.mark.parametrize(
    ("written", "doubt"),
    [
        ("[policy]\nthreshold = 0.9\n[subreddits.a]\nmode = 'shadow'", "[policy] names no model."),
        ("[subreddits.a]\nthreshold = 0.9\nmodel = 'old-1'", "[subreddits.a] names old-1."),
        ("[policy]\nmodel = 'ID'\n[subreddits.a]\nthreshold = 0.9", None),
        ("[policy]\nmode = 'shadow'", None),
    ],
)
def test_a_threshold_that_may_be_another_models_is_pointed_out(deadpan, scorer, written, doubt):
    CONFIG.write_text(written.replace("ID", scorer.id))
    for said in (deadpan("score", "--text", "x").err, deadpan("status").out):
        assert doubt in said if doubt else "holds for one model" not in said
    assert "one model" not in deadpan("score", "--text", "x", "--threshold", 0.5).err


def test_so_is_one_that_an_edit_brings(caplog):
    policies = Policies(CONFIG)
    policies.use_with("new-2")
    CONFIG.write_text("[policy]\nthreshold = 0.9\nmodel = 'old-1'")
    policies.reload()
    assert "new-2 is in use" in caplog.text


def test_a_broken_edit_keeps_the_old_policy_and_says_so(verdict_on, caplog):
    CONFIG.write_text('[policy]\nmode = "shadow"')
    assert not verdict_on().actionable
    for broken in ('[policy]\nmode = "onn"', "[policy", ""):
        CONFIG.write_text(broken)
        assert not verdict_on().actionable
        assert REGISTRY.get_sample_value("deadpan_policy_broken") == 1
    assert caplog.text.count("Keeping the old policy") == 3

    CONFIG.write_text('[policy]\nmode = "on"')
    assert verdict_on().actionable
    assert REGISTRY.get_sample_value("deadpan_policy_broken") == 0


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("[subreddits.a]\nthreshold = 90", r"threshold under \[subreddits.a\]"),
        ("[policy]\ntreshold = 0.9", "treshold"),
        ("[subreddits.a]\n[subreddits.A]", "two tables"),
        ("[subreddit.a]", r"\[subreddits.NAME\]"),
    ],
)
def test_a_mistake_is_named_at_the_start(written, cause):
    CONFIG.write_text(written)
    with pytest.raises(UserError, match=cause):
        Policies(CONFIG)


def test_a_subreddit_that_is_off_is_not_stored(deadpan):
    CONFIG.write_text('[subreddits.gardening]\nmode = "off"')
    assert "subreddit is off" in deadpan("replay", invented.write("dump", [invented.comment()])).err
    assert stored.count_comments() == 0


def test_evidence_points_into_the_body_and_adds_up_to_the_score(verdict_on):
    assert verdict_on("It is Tuesday. /s").reason.startswith("Marked as sarcasm")
    assert verdict_on("It is Tuesday.").evidence is None
    body = f"> Quoted because yeah\n\n{SARCASM}"
    verdict = verdict_on(body)
    evidence = verdict.evidence
    assert evidence.body_sha256 == hashlib.sha256(body.encode()).hexdigest()
    assert "because" in " ".join(body[span.start : span.end] for span in evidence.spans)
    assert all(span.start >= body.index(SARCASM) for span in evidence.spans)
    odds = math.exp(evidence.text + evidence.author + evidence.subreddit)
    assert odds / (1 + odds) == pytest.approx(verdict.score, abs=1e-3)
    assert "in the opening words" in verdict.reason and len(verdict.reason) <= 100


def test_an_edited_setting_that_needs_a_restart_is_named(caplog):
    path = Path("deadpan.toml")
    path.write_text('model = "cascade"\nbatch_size = 10')
    policies = Policies(path)
    path.write_text('model = "accurate"\nbatch_size = 10\n[policy]\nmode = "shadow"')
    policies.reload()
    assert policies.of(None).mode == "shadow" and "only at a restart: model." in caplog.text

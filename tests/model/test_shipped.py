"""Floors under the shipped bundles' figures, on real comments. The model card has the figures."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from msgspec.structs import replace
from sklearn.metrics import average_precision_score, roc_auc_score

from deadpan import Detector, load
from deadpan.features.networks.pretrained import PretrainedEncoder
from deadpan.features.text.cleaning import clean
from deadpan.model.bundle import load_bundle, save_bundle
from deadpan.model.devices import supports_int8
from deadpan.model.evaluation.figures import headline_figures
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from deadpan.scoring.policy import OnePolicy, Policy
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import read_examples, read_history
from experiments.threads import graded_threads
from tests.harness import invented

JIBE = "Yeah, because that obviously worked so well last time!"
PLAIN = "The council met on Tuesday and agreed to repair the old bridge before the frost comes."
JABS = """\
Oh no, what a tragedy. However will you cope?
Wow, thanks for sharing, we all really needed to know that.
Yeah, because posting about it here will definitely fix everything.
Truly the hardest life anyone has ever lived.
Sure, it's everyone's fault but yours.
Great job, you really handled that like an adult.
I'm sure the whole world is weeping for you right now.
Oh good, another one of these posts. Just what this place was missing.
Because obviously nobody else has ever had a bad day.
So brave of you to tell strangers on the internet.
Well, that plan worked out brilliantly, didn't it?
Poor you. Shall we hold a parade?
""".splitlines()
SYMPATHY = """\
Oh no, I am so sorry. How are you coping?
Thanks for sharing this, it can't have been easy to write.
Yeah, I went through the same thing last spring.
It was nobody's fault, and least of all yours.
You handled that better than I would have.
I'm sure he knew how much you loved him.
Well, the vet may be able to tell you more on Monday.
Because of the holiday, our clinic is closed too.
What a sweet face. How old was she?
Right now the best thing is to get some sleep.
Good luck tomorrow, and let us know how it goes.
Wow, fourteen years is a long time together.
""".splitlines()


@pytest.fixture
def passages_read(monkeypatch):
    """Each text that the pretrained network is given, with its parent."""
    read, encode = [], PretrainedEncoder.encode_all

    def noting(encoder, texts, parents):
        read.extend(zip(texts, (parent or None for parent in parents), strict=True))
        return encode(encoder, texts, parents)

    monkeypatch.setattr(PretrainedEncoder, "encode_all", noting)
    return read


@pytest.mark.parametrize(
    ("test", "history", "floor"), [("main-test", None, 0.678), ("pol-test", "pol-train", 0.732)]
)
def test_cascades_accuracy(scorer, real_data, test, history, floor):
    examples = read_examples(real_data / f"sarc/{test}.csv.gz")
    earlier = list(read_history(real_data / f"sarc/{history}.csv.gz", Threads())) if history else []
    scores = score_after(scorer, earlier, [example.utterance for example in examples]).scores
    assert np.mean((scores >= 0.5) == [example.label for example in examples]) >= floor


def test_cascade_on_markers_and_on_warm_comments(scorer, real_data):
    examples = read_examples(real_data / "stream/test.csv.gz")
    labels = np.array([example.label for example in examples])
    scores = score_after(scorer, [], [Utterance(e.utterance.cleaned) for e in examples]).scores
    figures = headline_figures(labels, scores, scorer.threshold)
    assert figures["auc"] >= 0.83 and figures["recall_at_1pct_fpr"] >= 0.16
    warm = list(read_history(real_data / "stream/warm.csv.gz", Threads()))
    assert np.mean(score_after(scorer, [], warm).scores >= scorer.threshold) <= 0.003


def test_cascade_on_graded_comments(deadpan, real_data):
    deadpan("score", real_data / "graded/test.csv.gz", "--out", "scored.csv")
    table = pd.read_csv("scored.csv", keep_default_na=False).query("marked == 0 and grade != 2")
    table = table[table.sarcasm_model != ""].astype({"sarcasm_score": float})
    sarcastic, flagged = table.grade > 2, table.sarcasm_flagged.astype(str).str.lower() == "true"
    assert average_precision_score(sarcastic, table.sarcasm_score) >= 0.38
    assert sarcastic[flagged].mean() >= 0.71 and flagged[sarcastic].mean() >= 0.15

    long = table.comment.str.split().str.len() > 50
    assert flagged[sarcastic & long].mean() >= flagged[sarcastic & ~long].mean() / 2

    chances = table.sarcasm_probability.astype(float)
    assert chances.mean() == pytest.approx(sarcastic.mean(), rel=0.2)
    for _, tenth in chances.groupby((10 * chances).astype(int)):
        assert len(tenth) < 100 or abs(tenth.mean() - sarcastic[tenth.index].mean()) <= 0.1


def test_cascade_on_real_threads(real_data):
    table = graded_threads(real_data, "cascade")
    sure = table[table.grade != 2]
    assert average_precision_score(table.hostile, table.hostility_probability) >= 0.495
    assert average_precision_score(sure.grade > 2, sure.sarcasm_score) >= 0.27
    assert (sure.grade[sure.sarcasm_flagged] > 2).mean() >= 0.68
    assert table.hostility_probability.mean() == pytest.approx(table.hostile.mean(), rel=0.2)


def test_a_first_name_changes_no_score_of_cascades(scorer):
    texts = [f"Nice work, {name}, as always." for name in ("Tom", "Aisha", "Oluwaseun", "Wei")]
    assert len({(v.score, v.hostility) for v in Detector(scorer).score(texts)}) == 1


def test_cascade_on_invented_comments_which_need_no_data(scorer):
    jabs, plain = (Detector(scorer).score(texts) for texts in (JABS, SYMPATHY))
    labels = [True] * len(jabs) + [False] * len(plain)
    assert roc_auc_score(labels, [verdict.score for verdict in jabs + plain]) >= 0.9
    assert not any(verdict.flagged for verdict in plain)


def test_one_sarcastic_sentence_flags_a_long_comment(scorer):
    [verdict] = Detector(scorer).score(f"{PLAIN} {PLAIN}\n\n{JIBE}\n\n{PLAIN} {PLAIN}")
    assert verdict.flagged and "in sentence 3 of 5" in verdict.reason


def test_emoji_case_and_curly_quotes_change_no_score(scorer):
    texts = "it's all so clear", "it\u2019s all so clear 🙄", "iT's aLl sO cLeAr"
    assert len({verdict.score for verdict in Detector(scorer).score(texts)}) == 1


def test_what_is_clearly_not_english_is_not_flagged_for_its_score(scorer):
    texts = (
        "Ich habe gestern den ganzen Tag im Garten gearbeitet und bin jetzt müde.",
        "Мы вчера весь день работали в саду.",
        "I worked in the garden all day yesterday.",
    )
    verdicts = Detector(scorer, OnePolicy(Policy(threshold=0))).score(texts)
    assert [verdict.flagged for verdict in verdicts] == [False, False, True]


@pytest.mark.slow
def test_int8_stays_close_to_float32(deadpan, environment):
    if not supports_int8(torch.device("cpu")):
        pytest.skip("int8 needs an x86 CPU")
    rounded = deadpan("score", invented.SAMPLE, "--model", "accurate").rows
    environment(precision="float32")
    exact = deadpan("score", invented.SAMPLE, "--model", "accurate").rows
    gaps = [abs(a["score"] - b["score"]) for a, b in zip(exact, rounded, strict=True)]
    assert 0 < np.mean(gaps) < 0.02 and max(gaps) < 0.1


def test_accurate_scores_alike_alone_and_in_a_batch_and_leaves_torchs_threads_as_they_were():
    cores, detector = torch.get_num_threads(), load("accurate", device="cpu")
    texts = [row["body"] for row in invented.stream(80)]
    together = [verdict.score for verdict in detector.score(texts)]
    alone = [detector.score(text)[0].score for text in texts]
    assert together == pytest.approx(alone, abs=1e-4)
    with ThreadPoolExecutor(1) as new_thread:
        assert new_thread.submit(torch.get_num_threads).result() == torch.get_num_threads() == cores


def test_accurate_reads_two_passages_of_a_long_comment_and_the_parent_once(passages_read):
    scorer = Scorer(load_bundle("accurate"))
    long = Utterance(clean("\n\n".join([PLAIN, PLAIN, JIBE, PLAIN, PLAIN])), parent="It broke.")
    score_after(scorer, [], [long, Utterance(clean(PLAIN), parent="Any news?")])
    assert passages_read == [(PLAIN, None), (JIBE, "It broke."), (PLAIN, "Any news?")]


def test_many_plain_paragraphs_are_no_more_sarcastic_than_a_few():
    paragraphs = [*SYMPATHY, PLAIN]
    for name in ("cascade", "accurate"):
        few, many = load(name).score(["\n\n".join(paragraphs[:count]) for count in (4, 13)])
        assert not many.flagged and many.probability < few.probability + 0.1


def test_a_bundle_whose_screen_is_no_longer_shipped_runs_unscreened(deadpan, environment):
    accurate = load_bundle("accurate")
    pinned = replace(accurate.manifest.screen, bundle_id="cascade-790d7319")
    mine = save_bundle(Path("mine"), replace(accurate.manifest, screen=pinned), accurate.state)
    [alone] = deadpan("score", "--text", PLAIN, "--model", "mine").rows
    environment(screen="true")
    found = deadpan("score", "--text", PLAIN, "--model", "mine")
    assert (found.rows[0]["score"], found.rows[0]["model"]) == (alone["score"], mine.id)
    assert "runs unscreened" in found.err


def test_accurate_reads_the_parent_and_does_without_one(deadpan):
    reply = {"body": "Well, that went well."}
    parents = [{}, {"link_title": "The rocket blew up on the pad"}]
    rows = invented.write("rows", [reply | parent for parent in parents])
    orphan, answer = deadpan("score", rows, "--model", "accurate").rows
    assert (orphan["context"]["parent"], answer["context"]["parent"]) == (False, True)
    assert orphan["score"] != answer["score"]


def test_a_screened_accurate_blends_in_its_screen_where_either_output_is_high():
    texts = PLAIN, JIBE, "You are a useless idiot and you should learn to read."
    quick, slow, screened = (
        [detector.score(text)[0] for text in texts]
        for detector in (load(), load("accurate"), load("accurate", screen=True))
    )
    assert quick[2].score < load_bundle("accurate").manifest.screen.cutoff
    assert (screened[0].score, screened[0].hostility) == (quick[0].score, quick[0].hostility)
    for row in (1, 2):
        assert quick[row].score != screened[row].score != slow[row].score
        assert quick[row].hostility != screened[row].hostility != slow[row].hostility
    assert screened[1].flagged and screened[2].hostility > 0.5


def test_a_screen_with_no_share_leaves_the_scores_of_what_it_passes():
    accurate = load_bundle("accurate")
    screen = replace(accurate.manifest.screen, shares=(0.0, 0.0))
    save_bundle(Path("mine"), replace(accurate.manifest, screen=screen), accurate.state)
    [alone], [screened] = (load("mine", screen=screen).score(JIBE) for screen in (False, True))
    assert (screened.score, screened.hostility) == (alone.score, alone.hostility)


def test_a_screened_accurate_leaves_plain_comments_to_the_screen(passages_read):
    scorer = Scorer(load_bundle("accurate"), screened=True)
    score_after(scorer, [], [Utterance(clean(body)) for body in (JIBE, PLAIN)])
    assert passages_read == [(JIBE, None)]


def test_a_missing_base_model_is_named(deadpan, environment, tmp_path):
    environment(base_model=tmp_path / "nowhere")
    error = deadpan("score", "--text", "x", "--model", "accurate", status=1).err
    assert "DEADPAN_BASE_MODEL" in error

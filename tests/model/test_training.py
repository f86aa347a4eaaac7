import csv
import shutil
import sys
from pathlib import Path

import pytest
import torch

from deadpan.features.networks.int8 import FrozenInt8Linear
from deadpan.features.text.cleaning import clean
from deadpan.model.bundle import load_bundle
from deadpan.model.devices import supports_int8
from deadpan.model.recipe import Recipe, read_recipe
from deadpan.model.training import fitting
from deadpan.model.training.corpus import Corpus
from deadpan.model.utterance import Example, Utterance
from tests.harness import invented, stored

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
CNN = 'type = "cnn"\nword_width = 16\nmaps = 8\nwidth = 8\nword_epochs = 1'
ENCODER = 'type = "encoder"\nlayers = 2\nwidth = 16\nattention_heads = 2\nfeed_forward = 32'
BASE = "sentence-transformers/all-MiniLM-L6-v2"
PRETRAINED = f'type = "pretrained"\nbase = "{BASE}"\nlayers = 1\nfrozen_layers = 0\nrank = 2'
GUIDED = f'{CNN}\nword_bases = ["{BASE}"]'


def recipe(content=CNN, fitting="", more="", path="tiny.toml"):
    Path(path).write_text(
        f'name = "tiny"\n[content]\n{content}\n[documents]\nwidth = 8\ntraining_epochs = 2\n'
        f"[fitting]\nbatch_size = 32\nlearning_rate = 0.01\n{fitting}\n{more}"
    )
    return path


@pytest.fixture
def train(deadpan):
    rows = invented.write("train.jsonl", invented.labelled(600))

    def run(recipe_file, *options, out="tiny", status=0):
        return deadpan(
            "train", rows, "--out", out, "--recipe", recipe_file, *options, status=status
        )

    return run


@pytest.fixture
def accuracy(deadpan):
    rows = invented.write("test.jsonl", invented.labelled(200, seed=1))
    return lambda model: deadpan("evaluate", rows, "--model", model).rows[0]["accuracy"]


@pytest.mark.parametrize(
    ("content", "more"),
    [
        (CNN, ""),
        (f'{ENCODER}\nhead = "mean"\nshare_layers = true', ""),
        (
            f'{ENCODER}\nhead = "lstm"',
            '[context]\nuser = "none"\ndiscourse = false\nrecord = false',
        ),
        (f'{ENCODER}\nhead = "conv"', '[context]\nuser = "concatenated"'),
        (PRETRAINED, '[context]\nuser = "style"'),
    ],
    ids=["cnn", "mean", "lstm", "conv", "pretrained"],
)
def test_a_tiny_bundle_learns_and_runs_through_replay(train, accuracy, deadpan, content, more):
    train(recipe(content, more=more))
    assert accuracy("tiny") > 0.95
    rows = deadpan("replay", invented.SAMPLE, "--all", "--model", "tiny").rows
    assert {row["model"] for row in rows} == {load_bundle("tiny").id}
    assert not any(b"user_1" in file.read_bytes() for file in Path("tiny").iterdir())
    assert not Path("tiny.stages").exists()


@pytest.mark.parametrize("native", [True, False])
def test_bfloat16_is_used_only_on_a_cpu_that_has_it(train, accuracy, monkeypatch, native):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": native})
    for precision in ("float32", "bfloat16"):
        train(recipe(ENCODER, f'precision = "{precision}"'), "--device", "cpu", out=precision)
    full, reduced = (load_bundle(name).manifest.calibration for name in ("float32", "bfloat16"))
    assert (full != reduced) == native
    assert accuracy("bfloat16") > 0.95


@pytest.mark.parametrize("content", [CNN, GUIDED], ids=["cnn", "guided"])
def test_an_interrupted_run_goes_on_to_the_same_bundle(train, monkeypatch, content):
    train(recipe(content), out="unbroken")
    step = fitting.Fitting._step

    def fail_midway(self, *arguments):
        if self.state["step"] == 25:
            raise OSError("the power went")
        return step(self, *arguments)

    with monkeypatch.context() as patched:
        patched.setattr(fitting, "CHECKPOINT_SECONDS", 0)
        patched.setattr(fitting.Fitting, "_step", fail_midway)
        train("tiny.toml", status=1)
    log = train("tiny.toml").err
    assert "Stage context: finished earlier" in log and "Resuming at step 24" in log
    assert load_bundle("tiny").id == load_bundle("unbroken").id

    train("tiny.toml", "--seed", 1, out="reseeded")
    assert load_bundle("reseeded").id != load_bundle("tiny").id


def test_essays_and_published_word_vectors_are_used(train):
    with Path("essays.csv").open("w") as file:
        table = csv.writer(file)
        table.writerow(["#AUTHID", "TEXT", "cEXT", "cNEU", "cAGR", "cCON", "cOPN"])
        table.writerows([n, c["body"], *"ynyny"] for n, c in enumerate(invented.stream(30)))
    Path("words.vec").write_text("2 3\nbus 0.1 0.2 0.3\nsure 0.3 0.2 0.1\n")
    train(recipe(), "--essays", "essays.csv", "--word-vectors", "words.vec")

    bundle = load_bundle("tiny")
    assert bundle.state.arrays["network.content.table.weight"].shape[1] == 3
    assert len(bundle.state.values["context.user.personality.words"]) < 100
    assert [s["file"] for s in bundle.manifest.training_data] == ["train.jsonl", "essays.csv"]


def test_a_new_network_keeps_the_starts_context_and_needs_its_word_bases_no_more(
    train, accuracy, monkeypatch
):
    train(recipe(GUIDED, "new_network = true"), "--from", "cascade")
    bundle = load_bundle("tiny")
    kept, start = (one.state.child("context").arrays for one in (bundle, load_bundle("cascade")))
    assert kept.keys() == start.keys() and all((kept[name] == start[name]).all() for name in kept)
    assert bundle.state.arrays["network.content.table.weight"].shape[1] == 16
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert accuracy("tiny") > 0.95
    assert "Can't load the recipe's word_bases" in train(recipe(GUIDED), status=1).err


def test_fasttexts_binary_format_is_read(train):
    from gensim.models.fasttext import FastText, save_facebook_model

    words = FastText([["the", "bus", "was", "late"]] * 5, vector_size=6, bucket=50)
    save_facebook_model(words, "words.bin")
    train(recipe(), "--word-vectors", "words.bin")
    assert load_bundle("tiny").manifest.recipe.content.word_width == 6


def test_the_newest_rows_can_be_held_out_with_their_history(train, deadpan):
    assert "deadpan evaluate" in train(recipe(), "--hold-out", 0.2).err
    test = ("tiny.test.jsonl", "--history", "tiny.history.jsonl", "--model", "tiny")
    protocol = deadpan("evaluate", *test).rows[0]["protocol"]
    assert (protocol["rows"], protocol["history_rows"]) == (120, 480)
    assert '"created_utc":1700000480' in Path("tiny.test.jsonl").read_text().partition("\n")[0]


def test_a_validation_file_takes_the_place_of_a_share(train):
    other = invented.write("validation.jsonl", invented.labelled(90, seed=2))
    assert "600 rows to train on, 90 to validate on" in train(recipe(), "--validation", other).err


def test_a_bundle_carries_its_screen(train, deadpan, environment):
    train(recipe(), out="quick")
    Path("slow.toml").write_text('screen = "quick"\n' + Path(recipe(ENCODER)).read_text())
    train("slow.toml", out="slow")
    shutil.rmtree("quick")
    environment(screen="true")
    [verdict] = deadpan("score", "--text", "The bus is late.", "--model", "slow").rows
    assert verdict["model"] == f"{load_bundle('slow').id}+tiny"


def test_a_bundle_from_labelled_rows_gets_the_guards_by_default(deadpan):
    deadpan("train", invented.write("rows", invented.labelled(300)), "--out", "mine")
    recipe = load_bundle("mine").manifest.recipe
    assert recipe.fitting.swap_identity_terms and recipe.language == "en"


def test_a_frozen_int8_layer_gives_nearly_the_outputs_and_gradients_of_float32():
    if not supports_int8(torch.device("cpu")):
        pytest.skip("int8 needs an x86 CPU")
    torch.manual_seed(0)
    exact = torch.nn.Linear(64, 32).requires_grad_(False)
    inputs, upstream = torch.randn(3, 5, 64, requires_grad=True), 1e-9 * torch.randn(3, 5, 32)
    outputs = [layer(inputs) for layer in (exact, FrozenInt8Linear(exact))]
    gradients = [torch.autograd.grad(output, inputs, upstream)[0] for output in outputs]
    for expected, found in (outputs, gradients):
        assert 0 < (found - expected).norm() < 0.02 * expected.norm()


def test_the_stream_can_be_exported_learnt_from_and_switched_to(deadpan, either_store):
    comments = invented.stream(900, authors=10, marked=0.02)
    silent = invented.comment(id="quiet", author="never_marks")
    deadpan("replay", invented.write("dump", [*comments[:800], silent]))
    stored.change("UPDATE comments SET grader = 'stand-in', grade = 0 WHERE seq % 2 = 0")
    stored.change("UPDATE comments SET grade = 4 WHERE grade = 0 AND body LIKE '%printer%'")
    deadpan("export", "--out", "ours.jsonl.gz")
    deadpan("train", "ours.jsonl.gz", "--from", "cascade", "--out", "tuned")

    # The stored documents and vectors still serve.
    rest = invented.write("rest", comments[800:])
    switched = deadpan("replay", rest, "--all", "--model", "tuned").rows
    always = deadpan("score", rest, "--history", "dump", "--model", "tuned").rows
    assert [r["context"] for r in switched] == [r["context"] for r in always]
    bundles = dict(stored.query("SELECT name, bundle FROM vectors"))
    assert set(bundles.values()) == {load_bundle("cascade").embedders_id}
    assert load_bundle("tuned").embedders_id == load_bundle("cascade").embedders_id


def test_repeats_of_a_text_stay_on_one_side_of_the_split():
    rows = [Example(Utterance(clean(f"Text {n % 50}")), n % 3 == 0) for n in range(500)]
    corpus = Corpus.split(rows, Recipe(validation_share=0.3))
    held_out = {corpus.stream[row].cleaned.text for row in corpus.validation}
    assert held_out and not held_out & set(corpus.training_texts())


def test_mistakes_are_named(train, deadpan):
    assert "epochz" in train(recipe(fitting="epochz = 1"), status=1).err
    assert "set new_network" in train(recipe(), "--from", "cascade", status=1).err
    assert "holds other files" in train(recipe(), out=".", status=1).err
    one_label = invented.write("ones", [row | {"label": 1} for row in invented.labelled(50)])
    assert "both labels" in deadpan("train", one_label, "--out", "x", status=1).err
    assert "run deadpan grade" in deadpan("train", invented.SAMPLE, "--out", "x", status=1).err
    assert not Path("x").exists()


def test_every_recipe_in_the_repository_is_valid_and_the_shipped_ones_match():
    recipes = {path: read_recipe(path) for path in ROOT.glob("recipes/**/*.toml")}
    for name in ("cascade", "accurate"):
        assert recipes[ROOT / f"recipes/{name}.toml"] == load_bundle(name).manifest.recipe

"""These need no fixture of ours, so they run on a bare GPU host: `make bench-gpu`."""

import pytest
import torch

from deadpan.model.bundle import load_bundle, save_bundle
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.recipe import FittingSettings, Recipe
from deadpan.model.scorer import Scorer
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import read_examples, read_history
from tests.harness import invented

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
GPU = torch.device("cuda")


@pytest.mark.parametrize("reduced", [False, True], ids=["float32", "half"])
@pytest.mark.parametrize("name", ["cascade", "accurate"])
def test_scores_are_within_a_hundredth_of_the_cpus(name, reduced):
    rows, bundle = list(read_history(invented.SAMPLE, Threads())), load_bundle(name)
    on_cpu = score_after(Scorer(bundle), [], rows).scores
    on_gpu = score_after(Scorer(bundle, GPU, reduced=reduced), [], rows).scores
    assert on_gpu == pytest.approx(on_cpu, abs=0.01)


@pytest.mark.parametrize("name", ["cascade", "accurate"])
def test_a_bundle_fine_tuned_on_the_gpu_scores_alike_on_the_cpu(name, tmp_path):
    examples = read_examples(invented.write(tmp_path / "rows", invented.labelled(1000)))
    corpus, start = Corpus.split(examples, Recipe(validation_share=0.2)), load_bundle(name)
    training = Training(corpus, Stages(tmp_path), GPU, start_from=start)
    shipped, fitting = start.manifest.recipe, FittingSettings(epochs=2, learning_rate=5e-4)
    recipe = Recipe(content=shipped.content, reading=shipped.reading, fitting=fitting)
    trained = training.train(recipe)
    tuned = save_bundle(tmp_path / "tuned", trained.manifest, trained.state)
    on_cpu = score_after(Scorer(tuned), [], corpus.stream).scores[corpus.validation]
    on_gpu = score_after(Scorer(tuned, GPU), [], corpus.stream).scores[corpus.validation]
    assert on_cpu == pytest.approx(on_gpu, abs=0.01)
    assert trained.manifest.figures["validation"]["accuracy"] > 0.9

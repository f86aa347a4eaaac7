"""Training the repository's recipes, with finished stages kept under `build/`."""

from pathlib import Path

import msgspec

from deadpan.model.bundle import Bundle, save_bundle
from deadpan.model.recipe import read_recipe
from deadpan.model.training.run import Training

ROOT = Path(__file__).parents[1]
STAGES = ROOT / "build" / "stages"


def train(training: Training, recipe_name: str, seed: int) -> Bundle:
    """`recipe_name` is a path under `recipes/`, without `.toml`."""
    recipe = read_recipe(ROOT / "recipes" / f"{recipe_name}.toml")
    trained = training.train(msgspec.structs.replace(recipe, seed=seed))
    folder = ROOT / "build" / "bundles" / f"{recipe_name}-{seed}"
    return save_bundle(folder, trained.manifest, trained.state)

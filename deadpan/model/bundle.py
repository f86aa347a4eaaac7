"""A bundle is a trained model on disk: a manifest, safetensors and JSON. It holds no code."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import safetensors.numpy
from safetensors import SafetensorError

from deadpan.errors import UserError
from deadpan.features.state_dict import StateDict
from deadpan.model.recipe import Recipe

FORMAT = 4
SHIPPED = Path(__file__).with_name("bundles")
SCREEN_FOLDER = "screen"
_MANIFEST, _WEIGHTS, _VOCABULARIES = "manifest.json", "weights.safetensors", "vocabularies.json"
# Recipes of formats 1 to 3 have these. No score depends on them.
_DROPPED_KEYS = (
    ("fitting", "teacher"),
    ("fitting", "teacher_weight"),
    ("stream", "validation_rows"),
    ("stream", "labelled_rows"),
)
# An older bundle's recipe lacks some of these keys. These values keep its scores as they were.
_FORMAT_1_READING = {
    "passage_power": 5.0,
    "by_paragraph": False,
    "plain_text": False,
    "calm_text": False,
    "ignore_names": False,
    "skip_unknown_words": False,
    "ngram_share": 0.0,
}


class Calibration(msgspec.Struct, frozen=True):
    """A score is the sigmoid of `bias` plus each signal's logit times its weight."""

    weights: tuple[float, float, float, float]
    bias: float
    threshold: float
    group_damping: float = 1.0
    """Scales log-odds above zero where a comment names a group of people."""
    probability: tuple[float, float] | None = None
    """The slope and offset from a score's log-odds to a probability's. Only grades give them."""
    history: tuple[float, ...] = ()
    """The weights for `TextOnlyModel.features`."""
    author_cap: float | None = None
    """The most that the user's vector and the author's history may add together, or take."""


class TextCalibration(msgspec.Struct, frozen=True):
    """Platt scaling of the linear term alone, and the mean probability that it gives."""

    slope: float
    offset: float
    mean: float


class Screen(msgspec.Struct, frozen=True):
    """A cheaper bundle that may choose which comments this one reads."""

    name: str
    bundle_id: str
    cutoff: float
    threshold: float
    """The pair's threshold, set by the same rule as this bundle's own."""
    hostility_cutoff: float | None = None
    """A comment passes if it reaches either cutoff."""
    shares: tuple[float, float] = (0.0, 0.0)
    """The recipe's `screen_shares`. Tuning an output sets its share to zero."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    content_hash: str = ""
    recipe: Recipe
    calibration: Calibration
    """For sarcasm."""
    hostility: Calibration | None = None
    text_probability: tuple[TextCalibration, ...] = ()
    """One for each output, or none if history isn't used."""
    screen: Screen | None = None
    training_data: list[dict[str, Any]] = []
    figures: dict[str, Any] = {}

    @property
    def calibrations(self) -> list[Calibration]:
        """One for each output."""
        return [self.calibration, self.hostility] if self.hostility else [self.calibration]

    def with_calibrations(self, calibrations: Sequence[Calibration]) -> Self:
        named = dict(zip(("calibration", "hostility"), calibrations, strict=False))
        return msgspec.structs.replace(self, **named)


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    state: StateDict
    folder: Path | None = None
    """Where it lies, unless it has only just been trained."""

    @property
    def id(self) -> str:
        return f"{self.manifest.recipe.name}-{self.manifest.content_hash[:8]}"

    @cached_property
    def embedders_id(self) -> str:
        """Names all that decides a document's vector. Fine-tuning leaves it as it is."""
        context = self.state.child("context")
        described = self.manifest.recipe.documents, context.values, sorted(context.arrays)
        digest = hashlib.sha256(msgspec.json.encode(described, order="sorted"))
        for name in sorted(context.arrays):
            digest.update(context.arrays[name].tobytes())
        return f"embedders-{digest.hexdigest()[:12]}"


def save_bundle(folder: Path, manifest: Manifest, state: StateDict) -> Bundle:
    """Write the bundle's three files, and give it its id."""
    files = {
        _WEIGHTS: safetensors.numpy.save({k: a.copy(order="C") for k, a in state.arrays.items()}),
        _VOCABULARIES: msgspec.json.encode(state.values, order="sorted"),
    }
    manifest = msgspec.structs.replace(manifest, format=FORMAT)
    content_hash = _content_hash(msgspec.to_builtins(manifest), files)
    manifest = msgspec.structs.replace(manifest, content_hash=content_hash)
    files[_MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return Bundle(manifest, state, folder)


def load_bundle(name_or_folder: str | Path) -> Bundle:
    """Open a shipped bundle by its name, or any other by its folder."""
    shipped = _shipped_names()
    folder = SHIPPED / name_or_folder if name_or_folder in shipped else Path(name_or_folder)
    if not (folder / _MANIFEST).is_file():
        raise UserError(
            f"There is no model {str(name_or_folder)!r}: give cascade or accurate, or a "
            "folder made by deadpan train."
        )
    try:
        written = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict[str, Any])
        if written["format"] > FORMAT:
            raise UserError(f"The bundle {folder} is of a newer format: upgrade deadpan.")
        files = {name: (folder / name).read_bytes() for name in (_WEIGHTS, _VOCABULARIES)}
        if _content_hash(written, files) != written["content_hash"]:
            raise ValueError("its files don't match its hash")
        for table, key in _DROPPED_KEYS:
            written["recipe"].get(table, {}).pop(key, None)
        written["recipe"]["reading"] = _FORMAT_1_READING | written["recipe"].get("reading", {})
        manifest = msgspec.convert(written, Manifest)
        arrays = safetensors.numpy.load(files[_WEIGHTS])
        values = msgspec.json.decode(files[_VOCABULARIES])
        return Bundle(manifest, StateDict(arrays, values), folder)
    except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
        raise UserError(f"The bundle {folder} is damaged ({error}): copy it again.") from error


def copy_screen(screen: Bundle, folder: Path) -> None:
    """A bundle carries a copy of its screen, so that no later release can take that away."""
    assert screen.folder
    copy = folder / SCREEN_FOLDER
    copy.mkdir(exist_ok=True)
    if not copy.samefile(screen.folder):
        for name in (_MANIFEST, _WEIGHTS, _VOCABULARIES):
            shutil.copyfile(screen.folder / name, copy / name)


def load_screen(bundle: Bundle) -> Bundle | None:
    """The very bundle that `bundle`'s screen was calibrated with, or None if that is gone.

    `train` puts a copy inside the bundle's folder. Before format 3, a bundle only named it.
    """
    screen = bundle.manifest.screen
    if not screen:
        raise UserError(
            f"{bundle.id} has no screen: unset DEADPAN_SCREEN, or use --model accurate."
        )
    for folder in (bundle.folder and bundle.folder / SCREEN_FOLDER, SHIPPED / screen.name):
        if folder and (folder / _MANIFEST).is_file():
            cheap = load_bundle(folder)
            if cheap.id == screen.bundle_id:
                return cheap
    return None


def _shipped_names() -> list[str]:
    return [path.parent.name for path in SHIPPED.glob(f"*/{_MANIFEST}")]


def _content_hash(manifest: dict[str, Any], files: dict[str, bytes]) -> str:
    """Covers all that decides a score. It reads the manifest as written, not as today's type."""
    recipe = manifest["recipe"]
    deciding = [recipe, manifest["calibration"]]  # Up to format 3.
    if manifest["format"] >= 4:
        deciding = [recipe[key] for key in ("content", "documents", "reading", "language")]
        deciding += [
            manifest[k] for k in ("calibration", "hostility", "text_probability", "screen")
        ]
    digest = hashlib.sha256(msgspec.json.encode(deciding, order="sorted"))
    for name in (_WEIGHTS, _VOCABULARIES):
        digest.update(files[name])
    return digest.hexdigest()

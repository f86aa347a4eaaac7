"""A bundle is a trained model on disk: a manifest, safetensors and JSON. It holds no code."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import safetensors.numpy
from safetensors import SafetensorError

from deadpan.errors import UserError
from deadpan.features.parts import Parts
from deadpan.model.recipe import Recipe

FORMAT = 2
SHIPPED = Path(__file__).with_name("bundles")
_MANIFEST, _WEIGHTS, _VOCABULARIES = "manifest.json", "weights.safetensors", "vocabularies.json"


class Calibration(msgspec.Struct, frozen=True):
    """A score is the sigmoid of `bias` plus each signal's logit times its weight."""

    weights: tuple[float, float, float, float]
    bias: float
    threshold: float
    group_damping: float = 1.0
    """Scales log-odds above zero where a comment names a group of people."""


class Screen(msgspec.Struct, frozen=True):
    """A cheaper bundle that may choose which comments this one reads."""

    name: str
    bundle_id: str
    cutoff: float
    threshold: float
    """The pair's threshold, which keeps the false positive rate that this bundle has alone."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    content_hash: str = ""
    recipe: Recipe
    calibration: Calibration
    screen: Screen | None = None
    training_data: list[dict[str, Any]] = []
    figures: dict[str, Any] = {}


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    parts: Parts

    @property
    def id(self) -> str:
        return f"{self.manifest.recipe.name}-{self.manifest.content_hash[:8]}"

    @cached_property
    def embedders_id(self) -> str:
        """Names all that decides a document's vector. Fine-tuning leaves it as it is."""
        context = self.parts.child("context")
        described = self.manifest.recipe.documents, context.values, sorted(context.arrays)
        digest = hashlib.sha256(msgspec.json.encode(described, order="sorted"))
        for name in sorted(context.arrays):
            digest.update(context.arrays[name].tobytes())
        return f"embedders-{digest.hexdigest()[:12]}"


def save_bundle(folder: Path, manifest: Manifest, parts: Parts) -> Bundle:
    files = {
        _WEIGHTS: safetensors.numpy.save({k: a.copy(order="C") for k, a in parts.arrays.items()}),
        _VOCABULARIES: msgspec.json.encode(parts.values, order="sorted"),
    }
    content_hash = _content_hash(msgspec.to_builtins(manifest), files)
    manifest = msgspec.structs.replace(manifest, content_hash=content_hash)
    files[_MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return Bundle(manifest, parts)


def load_bundle(name_or_folder: str | Path) -> Bundle:
    """Open a shipped bundle by its name, or any other by its folder."""
    shipped = _shipped_names()
    folder = SHIPPED / name_or_folder if name_or_folder in shipped else Path(name_or_folder)
    if not (folder / _MANIFEST).is_file():
        raise UserError(
            f"There is no model {str(name_or_folder)!r}: give accurate or cascade, or a folder "
            "made by deadpan train."
        )
    try:
        written = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict[str, Any])
        if written["format"] > FORMAT:
            raise UserError(f"The bundle {folder} is of a newer format: upgrade deadpan.")
        manifest = msgspec.convert(written, Manifest)
        files = {name: (folder / name).read_bytes() for name in (_WEIGHTS, _VOCABULARIES)}
        if _content_hash(written, files) != manifest.content_hash:
            raise ValueError("its files don't match its hash")
        arrays = safetensors.numpy.load(files[_WEIGHTS])
        return Bundle(manifest, Parts(arrays, msgspec.json.decode(files[_VOCABULARIES])))
    except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
        raise UserError(f"The bundle {folder} is damaged ({error}): copy it again.") from error


def load_screen(bundle: Bundle) -> tuple[Screen, Bundle]:
    """`bundle`'s screen, and the very bundle that it was calibrated with.

    A shipped bundle that a release has replaced is still shipped, under its id.
    """
    if screen := bundle.manifest.screen:
        name = screen.bundle_id if screen.bundle_id in _shipped_names() else screen.name
        cheap = load_bundle(name)
        if cheap.id == screen.bundle_id:
            return screen, cheap
    raise UserError(
        f"{bundle.id} has no screen, or one made for another release: unset DEADPAN_SCREEN, or "
        "use --model accurate."
    )


def _shipped_names() -> list[str]:
    return [path.parent.name for path in SHIPPED.glob(f"*/{_MANIFEST}")]


def _content_hash(manifest: dict[str, Any], files: dict[str, bytes]) -> str:
    """Covers all that decides a score. It reads the manifest as written, not as today's type."""
    digest = hashlib.sha256()
    digest.update(
        msgspec.json.encode([manifest["recipe"], manifest["calibration"]], order="sorted")
    )
    for name in (_WEIGHTS, _VOCABULARIES):
        digest.update(files[name])
    return digest.hexdigest()

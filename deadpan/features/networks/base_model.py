"""Loading the pretrained model under a bundle's adapters, and checking that it is the right one."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

SAMPLE = (
    "Yeah, because that worked so well last time. The council met on Tuesday and agreed to repair "
    "2 bridges, didn't it? LOL!"
)
_WEIGHTS_SAMPLED = 64  # Of each tensor.


class WrongBase(ValueError):
    """The files load, but they are not those that the bundle needs."""


class Pin(NamedTuple):
    """What a bundle remembers of its base. Bundles of format 1 remember nothing."""

    revision: str | None = None
    """The hub's commit, unless the base came from a folder."""
    tokenizer: str | None = None
    weights: str | None = None


def load_base(name: str, layers: int, pin: Pin) -> tuple[Any, Any, Pin]:
    """The tokenizer, the model and their own pin, from a folder or the hub.

    Raises `OSError` if they can't be had, and `WrongBase` if they are partial or not `pin`'s.
    """
    try:
        tokenizer, model = _load(name, layers, revision=pin.revision, local_files_only=True)
    except (OSError, WrongBase):  # Only now is the hub asked, since it can take minutes to fail.
        tokenizer, model = _load(name, layers, revision=pin.revision)

    vocabulary = sorted(tokenizer.get_vocab().items())
    weights = [w.detach().flatten()[:_WEIGHTS_SAMPLED].numpy() for w in model.parameters()]
    found = Pin(
        pin.revision or _cached_revision(name),
        _hash(repr((vocabulary, tokenizer.encode(SAMPLE))).encode()),
        _hash(np.sort(np.concatenate(weights)).tobytes()),  # Sorted, as layers' order may change.
    )
    if pin.tokenizer and pin.tokenizer != found.tokenizer:
        raise WrongBase("its tokenizer is not the one that the bundle was trained with")
    if pin.weights and pin.weights != found.weights:
        raise WrongBase("its weights are not those that the bundle was trained on")
    return tokenizer, model, found


def _load(name: str, layers: int, **where: Any) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Or it calls the hub for cached files.
    import transformers  # An optional extra, and slow to import.

    with _quiet(transformers.logging):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, **where
        )
        model, report = transformers.AutoModel.from_pretrained(
            name,
            num_hidden_layers=layers,
            add_pooling_layer=False,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",  # On texts this short, the fused kernel is slower.
            use_safetensors=True,
            use_kernels=False,  # Those are code from the hub.
            trust_remote_code=False,
            output_loading_info=True,
            **where,
        )
    # For what is missing, transformers makes an empty tokenizer or random weights, and goes on.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise WrongBase("it has no tokenizer files")
    if report["missing_keys"]:
        raise WrongBase("some of its weights are missing")
    return tokenizer, model.requires_grad_(False)


def _cached_revision(name: str) -> str | None:
    """The hub's cache keeps each commit's files in a folder named for it."""
    from huggingface_hub import try_to_load_from_cache

    config = None if Path(name).is_dir() else try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide transformers' progress bar, and its report of the layers that we leave out."""
    verbosity, showed_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if showed_bars:
            logging.enable_progress_bar()

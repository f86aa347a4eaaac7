"""The classifier: a content network, joined with the context."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from deadpan.errors import UserError
from deadpan.features.networks.base_model import Pin, WrongBase
from deadpan.features.networks.content import ContentNetwork, Numbers
from deadpan.features.networks.encoder import Encoder, EncoderSettings
from deadpan.features.networks.pretrained import PretrainedEncoder
from deadpan.features.networks.text_cnn import CnnSettings, TextCnn
from deadpan.features.state_dict import StateDict
from deadpan.features.text.names import with_one_name
from deadpan.features.text.ngrams import NgramModel
from deadpan.features.text.spelling import calm_text, plain_text
from deadpan.model.recipe import ContentSettings, ReadingSettings, Recipe

SARCASM, HOSTILITY = 0, 1
"""The outputs' columns. A bundle that saw no grades for hostility has only the first."""
_FIRST_RECORD_WEIGHT = 1.5  # The record is already a shift in log-odds, if a cautious one.


class Classifier(nn.Module):
    """CASCADE's softmax over `[c, u, t]`, with the author's record beside them.

    With two classes that softmax is the sigmoid of a sum, with a term for the text, the user, the
    subreddit and the record. They stay apart, so that each can be calibrated and shown.
    """

    def __init__(
        self,
        content: ContentNetwork,
        user_width: int,
        subreddit_width: int,
        reading: ReadingSettings,
        outputs: int = 1,
    ) -> None:
        super().__init__()
        self.content = content
        self.reading = reading
        self.ngrams: NgramModel | None = None
        if self.reading.skip_unknown_words:
            content.skip_unknown_words()
        self.text = nn.Linear(content.width, outputs)
        self.context = nn.ParameterDict(
            {
                "user": torch.zeros(user_width),
                "subreddit": torch.zeros(subreddit_width),
                "record": torch.full((1,), _FIRST_RECORD_WEIGHT),
            }
        )

    @classmethod
    def from_state(cls, state: StateDict, recipe: Recipe, base: str | None = None) -> Self:
        """The weights for context are left out. A `Head` applies them."""
        content = build_content(recipe.content, state.values, base)
        network = cls(content, 0, 0, recipe.reading, len(state.arrays["text.bias"]))
        state.child("content").load_into(network.content)
        state.child("text").load_into(network.text)
        if "ngrams.keys" in state.arrays:
            network.ngrams = NgramModel(state.child("ngrams"))
        return network.eval()

    def encode_all(self, texts: Sequence[str], parents: Sequence[str | None]) -> Sequence[Numbers]:
        """What `text_logits` takes."""
        texts = normalised(texts, self.reading)
        if self.content.reads_parent:
            parents = normalised([parent or "" for parent in parents], self.reading)
            if self.reading.ignore_names:
                texts, parents = (list(map(with_one_name, some)) for some in (texts, parents))
        return self.content.encode_all(texts, parents)

    def text_logits(self, texts: Sequence[Numbers], *, reduced: bool = False) -> Tensor:
        """`[texts, outputs]`. With `reduced`, the content network runs in 16 bits."""
        with torch.autocast(self.content.device.type, self._half, enabled=reduced):
            content = self.content(texts)
        return self.text.forward(content.float())

    def context_logits(self, user: Tensor, subreddit: Tensor, record: Tensor) -> Tensor:
        """`[comments, 3]`: the terms for sarcasm that a fit learns beside the text's."""
        weights = self.context
        terms = user @ weights["user"], subreddit @ weights["subreddit"], record * weights["record"]
        return torch.stack(terms, dim=1)

    def for_scoring(self, *, reduced: bool, int8: bool = False) -> None:
        """Trade the ability to train for speed. `reduced` means half precision."""
        self.eval().requires_grad_(False)
        if int8:
            self.content.quantize()
            return
        self.content.for_scoring(reduced=reduced)
        if reduced:
            self.reduce_frozen_weights()

    def reduce_frozen_weights(self) -> None:
        """Hold frozen matrices in 16 bits, to spare converting them on every reduced pass."""
        for module in self.content.modules():
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.to(self._half)

    @property
    def _half(self) -> torch.dtype:
        """float16 is the more exact, but too narrow for gradients and slow on most CPUs."""
        scoring_on_gpu = self.text.weight.is_cuda and not self.text.weight.requires_grad
        return torch.float16 if scoring_on_gpu else torch.bfloat16


def normalised(texts: Sequence[str], settings: ReadingSettings) -> Sequence[str]:
    """Normalise spelling as the recipe asks, just before a model reads the texts."""
    if settings.plain_text:
        texts = list(map(plain_text, texts))
    if settings.calm_text:
        texts = list(map(calm_text, texts))
    return texts


def build_content(
    settings: ContentSettings, values: dict[str, Any], base: str | None = None
) -> ContentNetwork:
    """An untrained content network. `base` stands in for the recipe's pretrained model."""
    if isinstance(settings, CnnSettings):
        return TextCnn(settings, values["words"])
    if isinstance(settings, EncoderSettings):
        return Encoder(settings, values["subwords"])
    base = base or settings.base
    try:
        return PretrainedEncoder(settings, base, Pin(**values.get("base", {})))
    except WrongBase as error:
        raise UserError(
            f"Can't use the pretrained model {base}, as {error}: set DEADPAN_BASE_MODEL to a whole "
            f"copy of {settings.base}, or unset it."
        ) from error
    except ImportError as error:
        raise UserError(
            "This model needs transformers: run pip install '.[accurate]' in deadpan's folder."
        ) from error
    except (OSError, ValueError) as error:
        raise UserError(
            f"Can't load the pretrained model {base}: allow access to the Hugging Face hub, or set "
            "DEADPAN_BASE_MODEL to a folder that holds it."
        ) from error

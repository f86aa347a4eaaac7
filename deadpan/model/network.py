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
from deadpan.features.parts import Parts
from deadpan.features.text.cleaning import plain_text
from deadpan.features.text.ngrams import NgramModel
from deadpan.model.recipe import ContentSettings, ReadingSettings

SIGNALS = ("text", "user", "subreddit", "record")
_FIRST_RECORD_WEIGHT = 1.5  # The record is already a shift in log-odds, if a cautious one.


class Classifier(nn.Module):
    """CASCADE's softmax over `[c, u, t]`, with the author's record beside them.

    With two classes that softmax is the sigmoid of a sum, one term for each of `SIGNALS`. The
    terms stay apart, so that they can be calibrated, and shown, one by one.
    """

    def __init__(
        self,
        content: ContentNetwork,
        user_width: int,
        subreddit_width: int,
        reading: ReadingSettings | None = None,
    ) -> None:
        super().__init__()
        self.content = content
        self.reading = reading or ReadingSettings()
        self.ngrams: NgramModel | None = None
        if self.reading.skip_unknown_words:
            content.skip_unknown_words()
        self.text = nn.Linear(content.width, 1)
        self.context = nn.ParameterDict(
            {
                "user": torch.zeros(user_width),
                "subreddit": torch.zeros(subreddit_width),
                "record": torch.full((1,), _FIRST_RECORD_WEIGHT),
            }
        )

    @classmethod
    def from_parts(
        cls,
        parts: Parts,
        settings: ContentSettings,
        base: str | None = None,
        reading: ReadingSettings | None = None,
    ) -> Self:
        user_width = len(parts.arrays["context.user"])
        subreddit_width = len(parts.arrays["context.subreddit"])
        content = build_content(settings, parts.values, base)
        network = cls(content, user_width, subreddit_width, reading)
        parts.load_into(network)
        if "ngrams.keys" in parts.arrays:
            network.ngrams = NgramModel(parts.child("ngrams"))
        return network.eval()

    def spelt(self, texts: Sequence[str]) -> Sequence[str]:
        """The texts, as this classifier's recipe has them spelt before they are read."""
        return list(map(plain_text, texts)) if self.reading.plain_text else texts

    def encode_all(self, texts: Sequence[str], parents: Sequence[str | None]) -> Sequence[Numbers]:
        """What `text_logits` takes."""
        return self.encode_spelt(self.spelt(texts), parents)

    def encode_spelt(
        self, texts: Sequence[str], parents: Sequence[str | None]
    ) -> Sequence[Numbers]:
        """`encode_all`, for texts that have been through `spelt`. The parents have not."""
        if self.reading.plain_text and self.content.reads_parent:
            parents = [parent and plain_text(parent) for parent in parents]
        return self.content.encode_all(texts, parents)

    def text_logits(self, texts: Sequence[Numbers], *, reduced: bool = False) -> Tensor:
        """`[texts]`. With `reduced`, the content network runs in 16 bits."""
        with torch.autocast(self.content.device.type, self._half, enabled=reduced):
            content = self.content(texts)
        return self.text.forward(content.float())[:, 0]

    @property
    def weighed_vectors(self) -> list[str]:
        """The kinds of document whose vectors add anything to a score."""
        return [kind for kind in ("user", "subreddit") if self.context[kind].any()]

    def context_logits(self, user: Tensor, subreddit: Tensor, record: Tensor) -> Tensor:
        """`[comments, 3]`: the terms of `SIGNALS` after the text's.

        A kind of vector that wasn't inferred comes with no columns, and its term is zero.
        """
        vectors = {"user": user, "subreddit": subreddit}
        terms = [own @ self.context[kind][: own.shape[1]] for kind, own in vectors.items()]
        return torch.stack([*terms, record * self.context["record"]], dim=1)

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

"""CASCADE's personality view: the last hidden layer of a CNN trained on five traits."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from deadpan.features.arrays import Floats, Integers
from deadpan.features.networks.content import Numbers
from deadpan.features.networks.text_cnn import CnnSettings, TextCnn
from deadpan.features.state_dict import StateDict

TRAITS = ("extraversion", "neuroticism", "agreeableness", "conscientiousness", "openness")
SETTINGS = CnnSettings(words=6000, word_width=32, maps=48, width=100)
_COMMENTS_AT_ONCE = 256


class PersonalityNetwork(nn.Module):
    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        self.cnn = TextCnn(SETTINGS, words)
        self.traits = nn.Linear(self.cnn.width, len(TRAITS))

    @classmethod
    def from_state(cls, state: StateDict) -> Self:
        network = cls(state.values["words"])
        state.load_into(network)
        network.cnn.for_scoring()
        return network.eval()

    def forward(self, texts: Sequence[Numbers]) -> Tensor:
        """`[texts, traits]` logits. Only training asks for these."""
        return self.traits.forward(self.cnn(texts))

    @torch.inference_mode()
    def describe(self, documents: Sequence[Sequence[Integers]]) -> Floats:
        """`[documents, width]`: the hidden layer, averaged over each document's comments."""
        texts = self.cnn.encode_codes([comment for comments in documents for comment in comments])
        hidden = torch.cat(
            [
                self.cnn(texts[start : start + _COMMENTS_AT_ONCE])
                for start in range(0, len(texts), _COMMENTS_AT_ONCE)
            ]
        )
        lengths = np.array([len(comments) for comments in documents])
        sums = torch.segment_reduce(hidden, "sum", lengths=torch.from_numpy(lengths)).numpy()
        return np.asarray(sums / lengths[:, None], np.float32)

"""Training the personality network on the Essays corpus."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from deadpan.features.arrays import Integers
from deadpan.features.state_dict import StateDict
from deadpan.features.text.tokens import commonest, token_codes, tokenize
from deadpan.features.users.personality import SETTINGS, TRAITS, PersonalityNetwork
from deadpan.model.progress import in_batches

_EPOCHS = 3
_PIECE_TOKENS = 60  # About a comment's length, which is what the network will be given.


class Essay(NamedTuple):
    text: str
    traits: tuple[bool, ...]


def train_personality(essays: Sequence[Essay], seed: int) -> StateDict:
    """Train on nine essays in ten; the result includes each trait's accuracy on the tenth."""
    torch.manual_seed(seed)
    shuffler = random.Random(seed)
    shuffled = shuffler.sample(essays, len(essays))
    held_out, training = shuffled[: 1 + len(essays) // 10], shuffled[1 + len(essays) // 10 :]
    network = PersonalityNetwork(commonest((tokenize(e.text) for e in training), SETTINGS.words))
    pieces = [(piece, essay.traits) for essay in training for piece in _pieces(network, essay)]

    optimizer = torch.optim.Adam(network.parameters(), lr=2e-3)
    for epoch in range(1, _EPOCHS + 1):
        shuffler.shuffle(pieces)
        for batch in in_batches(pieces, f"Personality, epoch {epoch}", size=64):
            texts, traits = zip(*batch, strict=True)
            loss = binary_cross_entropy_with_logits(network(texts), torch.tensor(traits).float())
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()

    with torch.inference_mode():
        logits = torch.stack([network.eval()(_pieces(network, e)).mean(0) for e in held_out])
    right = (logits > 0) == torch.tensor([essay.traits for essay in held_out])
    accuracy = dict(zip(TRAITS, right.double().mean(0).round(decimals=3).tolist(), strict=True))
    return StateDict.of_module(network, **network.cnn.values(), accuracy=accuracy)


def _pieces(network: PersonalityNetwork, essay: Essay) -> list[Integers]:
    numbers = network.cnn.vocabulary.encode(token_codes([essay.text]))[0]
    return [numbers[i : i + _PIECE_TOKENS] for i in range(0, len(numbers), _PIECE_TOKENS)]

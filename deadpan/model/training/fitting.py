"""Fitting the classifier by gradient descent, with checkpoints."""

import logging
import math
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from deadpan.features.arrays import Floats, Integers
from deadpan.features.content import Numbers
from deadpan.features.identity import names_a_group, swap_identity_terms
from deadpan.features.parts import Parts
from deadpan.model.devices import trains_reduced
from deadpan.model.network import Classifier
from deadpan.model.progress import progress
from deadpan.model.reading import read_texts
from deadpan.model.recipe import FittingSettings, Recipe
from deadpan.model.training.context_stages import TrainedContext
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stream import Lessons

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 120
_BATCHES_SORTED_TOGETHER = 50
_TOO_EARLY_TO_TEACH = 0.15  # Of the first epoch.


class Fitting:
    """One run of AdamW over a corpus, keeping the epoch with the lowest validation loss."""

    def __init__(
        self,
        network: Classifier,
        corpus: Corpus,
        context: TrainedContext,
        recipe: Recipe,
        teacher_logits: Floats | None = None,
        lessons: Lessons | None = None,
    ) -> None:
        self.network, self.corpus, self.context, self.recipe = network, corpus, context, recipe
        self.settings = recipe.fitting
        self.teacher_logits, self.lessons = teacher_logits, lessons
        self.reduced = trains_reduced(self.settings.precision, network.content.device)
        if self.reduced:
            network.reduce_frozen_weights()
        self.weights = {n: w for n, w in network.named_parameters() if w.requires_grad}
        content = [w for name, w in self.weights.items() if not name.startswith("context.")]
        self.optimizer = torch.optim.AdamW(
            [
                {"params": content, "peak": self.settings.learning_rate},
                {
                    "params": network.context.parameters(),
                    "peak": self.settings.context_learning_rate,
                },
            ],
            weight_decay=self.settings.weight_decay,
            fused=True,
        )
        self.row_weights = corpus.balancing_weights
        self.texts = network.encode_all(
            [row.cleaned.text for row in corpus.stream], [row.parent for row in corpus.stream]
        )
        self.state: dict[str, Any] = {
            "step": 0,
            "losses": [],
            "best": None,
            "first_sight": torch.full((len(corpus.stream),), math.nan),
        }

    def run(self, checkpoint: Path) -> Parts:
        """Returns `network`, and `first_sight`: each row's text logit before it was learnt from.

        Those logits cost nothing and are out of sample, which makes them good for distilling.
        """
        self._resume(checkpoint)
        per_epoch = math.ceil(len(self.corpus.training) / self.settings.batch_size)
        total = math.ceil(per_epoch * self.settings.epochs)
        saved_at = time.monotonic()
        while self.state["step"] < total and not self._out_of_patience():
            epoch, done = divmod(self.state["step"], per_epoch)
            texts, batches = self._plan(epoch)
            self.network.train()
            for rows in progress(batches[done : total - epoch * per_epoch], f"Epoch {epoch + 1}"):
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint)
                    saved_at = time.monotonic()
                self.state["step"] += 1
                logits = self._step([texts[row] for row in rows], rows, total)
                if epoch == 0 and self.state["step"] > _TOO_EARLY_TO_TEACH * min(per_epoch, total):
                    self.state["first_sight"][rows] = logits
            self._close_epoch(choose=total > per_epoch)
        network = Parts(
            {name: weights.numpy() for name, weights in self.state["best"].items()},
            self.network.content.values(),
        )
        run = Parts({"first_sight": self.state["first_sight"].numpy()})
        return Parts.nest(network=network, run=run)

    def _plan(self, epoch: int) -> tuple[list[Numbers], list[Integers]]:
        """This epoch's reading of each row, and batches of rows of like length."""
        chance = random.Random(f"{self.recipe.seed} {epoch}")
        content, texts = self.network.content, list(self.texts)
        rows = self.corpus.training.tolist()
        for row in rows:
            text, parent = self.corpus.stream[row].cleaned.text, self.corpus.stream[row].parent
            swap = self.settings.swap_identity_terms and names_a_group(text)
            drop = (
                content.reads_parent and parent and chance.random() < self.settings.parent_dropout
            )
            if swap or drop:
                text = swap_identity_terms(text, chance) if swap else text
                [texts[row]] = self.network.encode_all([text], [None if drop else parent])
        chance.shuffle(rows)
        size = self.settings.batch_size
        pool = size * _BATCHES_SORTED_TOGETHER
        for start in range(0, len(rows), pool):
            rows[start : start + pool] = sorted(
                rows[start : start + pool], key=lambda r: len(texts[r])
            )
        batches = [np.array(rows[start : start + size]) for start in range(0, len(rows), size)]
        chance.shuffle(batches)
        return texts, batches

    def _step(self, texts: list[Numbers], rows: Integers, total: int) -> Tensor:
        torch.manual_seed(self.recipe.seed * 1_000_003 + self.state["step"])  # Resumes exactly.
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_share(self.settings, self.state["step"], total)
        text = self.network.text_logits(texts, reduced=self.reduced)
        terms = self._context_logits(rows)
        known = torch.rand(len(rows), 2, device=terms.device) >= self.recipe.context.dropout
        # Hiding an author hides both their vector and their record.
        loss = self._loss(text + (terms * known[:, [0, 1, 0]]).sum(1), rows)
        if self.teacher_logits is not None:
            taught = self._tensor(self.teacher_logits[rows])
            share = self.settings.teacher_weight * taught.isfinite()
            lesson = log_loss(text, taught.nan_to_num().sigmoid(), reduction="none")
            loss = (1 - share) * loss + share * lesson
        self.optimizer.zero_grad()
        torch.autograd.backward(loss.mean() + self._lessons_loss())
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        self.optimizer.step()
        return text.detach().cpu()

    def _lessons_loss(self) -> Tensor | float:
        """How far the network is from its teacher, on a few passages of the stream."""
        if not self.lessons:
            return 0.0
        chance = random.Random(f"{self.recipe.seed} lessons {self.state['step']}")
        rows = chance.choices(range(len(self.lessons.texts)), k=self.recipe.stream.batch_size)
        texts = [self.lessons.texts[row] for row in rows]
        if self.settings.swap_identity_terms:
            texts = [swap_identity_terms(t, chance) if names_a_group(t) else t for t in texts]
        encoded = self.network.encode_all(texts, [None] * len(texts))
        logits = self.network.text_logits(encoded, reduced=self.reduced)
        taught = self._tensor(self.lessons.logits[rows]).sigmoid()
        return self.recipe.stream.weight * log_loss(logits, taught)

    def _close_epoch(self, *, choose: bool) -> None:
        loss = 0.0
        if choose:
            rows = self.corpus.validation
            texts = [self.texts[row] for row in rows]
            text = self._tensor(read_texts(self.network.eval(), texts, reduced=self.reduced))
            logits = text + self._context_logits(rows).detach().sum(1)
            loss = self._loss(logits, rows).mean().item()
            right = np.mean((logits > 0).cpu().numpy() == self.corpus.labels[rows])
            log.info("Validation loss %.4f, accuracy %.4f.", loss, right)
        if not self.state["losses"] or loss < min(self.state["losses"]):
            self.state["best"] = {n: w.detach().cpu().half() for n, w in self.weights.items()}
        self.state["losses"].append(loss)

    def _out_of_patience(self) -> bool:
        losses = self.state["losses"]
        return bool(losses) and len(losses) - 1 - int(np.argmin(losses)) >= self.settings.patience

    def _context_logits(self, rows: Integers) -> Tensor:
        columns = self.context.user, self.context.subreddit, self.context.record
        return self.network.context_logits(*(self._tensor(column[rows]) for column in columns))

    def _loss(self, logits: Tensor, rows: Integers) -> Tensor:
        labels, weights = (
            self._tensor(self.corpus.labels[rows]),
            self._tensor(self.row_weights[rows]),
        )
        return log_loss(logits, labels, weights, reduction="none")

    def _tensor(self, array: Any) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.network.content.device)

    def _save(self, checkpoint: Path) -> None:
        unfinished = checkpoint.with_suffix(".unfinished")
        torch.save((self.state, self.weights, self.optimizer.state_dict()), unfinished)
        unfinished.replace(checkpoint)

    def _resume(self, checkpoint: Path) -> None:
        if checkpoint.exists():
            self.state, weights, moments = torch.load(checkpoint, "cpu", weights_only=True)
            self.network.load_state_dict(weights, strict=False)
            self.optimizer.load_state_dict(moments)
            log.info("Resuming at step %d.", self.state["step"])


def rate_share(settings: FittingSettings, step: int, total: int) -> float:
    """The learning rate at `step` (from 1), as a share of its peak at the end of the warm-up."""
    warm = max(1.0, settings.warm_up * total)
    if step <= warm:
        return step / warm
    if settings.schedule == "vaswani":
        return math.sqrt(warm / step)
    return (total + 1 - step) / (total + 1 - warm)

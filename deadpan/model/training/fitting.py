"""Fitting the classifier by gradient descent, with checkpoints."""

import io
import logging
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from deadpan.features.state_dict import StateDict
from deadpan.features.threads import side_by_side
from deadpan.model.devices import supports_int8, trains_reduced
from deadpan.model.inference import infer_texts, join_passages
from deadpan.model.network import Classifier
from deadpan.model.progress import progress
from deadpan.model.recipe import FittingSettings, ReadingSettings, Recipe
from deadpan.model.training.batches import Batches, TrainingBatch, at_natural_rate
from deadpan.model.training.context_stages import TrainedContext

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 120
_PARTS_OF_A_BATCH = 4  # Where each core runs a pass of its own.
_TOKENS_A_PASS = 16_384  # For a slow network, this bounds the memory that its gradients take.


class Fitting:
    """One run of AdamW over a corpus, keeping the epoch with the lowest validation loss."""

    def __init__(
        self, network: Classifier, batches: Batches, context: TrainedContext, recipe: Recipe
    ) -> None:
        self.network, self.batches, self.context, self.recipe = network, batches, context, recipe
        self.corpus, self.settings = batches.corpus, recipe.fitting
        self.reading = training_reading(recipe)
        device = network.content.device
        int8 = self.settings.precision == "int8" and supports_int8(device)
        self.reduced = not int8 and trains_reduced(self.settings.precision, device)
        if int8:
            network.content.quantize_for_training()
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
        self.state: dict[str, Any] = {"step": 0, "losses": [], "best": None}

    def run(self, checkpoint: Path) -> StateDict:
        """Returns the trained network. It goes on from `checkpoint`, if that exists."""
        self._resume(checkpoint)
        per_epoch = self.batches.per_epoch
        total = math.ceil(per_epoch * self.settings.epochs)
        saved_at = time.monotonic()
        while self.state["step"] < total and not self._out_of_patience():
            epoch, done = divmod(self.state["step"], per_epoch)
            batches = self.batches.of_epoch(epoch)[done : total - epoch * per_epoch]
            self.network.train()
            for batch in progress(batches, f"Epoch {epoch + 1}"):
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint)
                    saved_at = time.monotonic()
                self.state["step"] += 1
                self._step(batch, total)
            self._close_epoch(choose=total > per_epoch and self.settings.patience > 0)
        self.network.load_state_dict(self.state["best"], strict=False)
        self.network.content.end_training()
        return StateDict.of_module(self.network, **self.network.content.values())

    def _step(self, batch: TrainingBatch, total: int) -> None:
        torch.manual_seed(self.recipe.seed * 1_000_003 + self.state["step"])  # Resumes exactly.
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_share(self.settings, self.state["step"], total)
        weights = list(self.weights.values())

        def gradients(part: TrainingBatch) -> tuple[Tensor, ...]:
            loss = self._training_loss(part) * len(part.rows) / len(batch.rows)
            return torch.autograd.grad(loss, weights)

        content = self.network.content
        passes = math.ceil(batch.padded_tokens / _TOKENS_A_PASS) if content.slow else 1
        if content.one_core_a_pass:
            found = side_by_side(gradients, batch.split(max(passes, _PARTS_OF_A_BATCH)))
        else:
            found = list(map(gradients, batch.split(passes)))
        for weight, first, *others in zip(weights, *found, strict=True):
            weight.grad = sum(others, first)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        self.optimizer.step()

    def _training_loss(self, batch: TrainingBatch) -> Tensor:
        texts = batch.texts
        logits = self.network.text_logits([*texts, *batch.teacher_texts], reduced=self.reduced)
        loss, taught = self._loss(logits[: len(texts)], batch), logits[len(texts) :]
        if batch.teacher_texts:
            stream = self.recipe.stream
            student = at_natural_rate(taught) / stream.temperature
            teacher = at_natural_rate(self._tensor(batch.teacher_logits)) / stream.temperature
            loss += stream.weight * log_loss(student, teacher.sigmoid())
        return loss

    def _loss(self, passage_logits: Tensor, batch: TrainingBatch) -> Tensor:
        """A label trains the text and the context together, and a grade trains the text alone."""
        rows = batch.rows
        text = join_passages(passage_logits, batch.counts, self.reading)
        columns = self.context.user, self.context.subreddit, self.context.record
        terms = self.network.context_logits(*(self._tensor(column[rows]) for column in columns))
        # Hiding an author hides both their vector and their record.
        known = self._tensor(batch.known[:, [0, 1, 0]])
        labelled = text + (terms * known).sum(1, keepdim=True)
        graded = at_natural_rate(text) - math.log(self.recipe.grades.literal_share)
        is_graded = self._tensor(self.corpus.graded[rows, None]).bool()
        logits = torch.where(is_graded, graded, labelled)
        targets, weights = self.corpus.targets[rows], self.corpus.loss_weights[rows]
        return log_loss(logits, self._tensor(targets), self._tensor(weights))

    def _close_epoch(self, *, choose: bool) -> None:
        loss = 0.0
        if choose:
            batch = self.batches.validation
            logits = infer_texts(self.network.eval(), batch.texts, reduced=self.reduced)
            loss = self._loss(self._tensor(logits), batch).item()
            log.info("Validation loss %.4f.", loss)
        if loss <= min(self.state["losses"], default=loss):
            self.state["best"] = {n: w.detach().cpu().half() for n, w in self.weights.items()}
        self.state["losses"].append(loss)

    def _out_of_patience(self) -> bool:
        losses = self.state["losses"]
        if not losses or not self.settings.patience:
            return False
        return len(losses) - 1 - int(np.argmin(losses)) >= self.settings.patience

    def _tensor(self, array: Any) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.network.content.device)

    def _save(self, checkpoint: Path) -> None:
        unfinished = checkpoint.with_suffix(".unfinished")
        saved = io.BytesIO()  # torch would report a full disk as a RuntimeError.
        torch.save((self.state, self.weights, self.optimizer.state_dict()), saved)
        unfinished.write_bytes(saved.getvalue())
        unfinished.replace(checkpoint)

    def _resume(self, checkpoint: Path) -> None:
        if checkpoint.exists():
            self.state, weights, moments = torch.load(checkpoint, "cpu", weights_only=True)
            self.network.load_state_dict(weights, strict=False)
            self.optimizer.load_state_dict(moments)
            log.info("Resuming at step %d.", self.state["step"])


def training_reading(recipe: Recipe) -> ReadingSettings:
    """How a fit joins a comment's passages."""
    discount = recipe.grades.length_discount
    if discount is None:
        discount = recipe.reading.length_discount
    return replace(recipe.reading, length_discount=discount, discount_fades_at=None)


def rate_share(settings: FittingSettings, step: int, total: int) -> float:
    """The learning rate at `step` (from 1), as a share of its peak at the end of the warm-up."""
    warm = max(1.0, settings.warm_up * total)
    if step <= warm:
        return step / warm
    if settings.schedule == "vaswani":
        return math.sqrt(warm / step)
    return (total + 1 - step) / (total + 1 - warm)

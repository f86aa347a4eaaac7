"""A pretrained encoder, frozen, with low-rank adapters (LoRA) as the only trained weights."""

from collections.abc import Sequence
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from deadpan.features.networks.base_model import SAMPLE, Pin, load_base
from deadpan.features.networks.content import ContentNetwork, Numbers, masked_mean
from deadpan.features.networks.int8 import FrozenInt8Linear, PackedLayer, can_pack, input_sizes


class PretrainedSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="pretrained"):
    base: str = "FacebookAI/roberta-base"
    layers: int = 10
    """How many of the base's layers to keep; its last ones mostly serve its own training task."""
    frozen_layers: int = 3
    """How many of the first layers get no adapter, which spares their backward pass."""
    rank: int = 16
    tokens: int = 80
    parent_tokens: int = 24


class PretrainedEncoder(ContentNetwork):
    """Reads a comment, then its parent. `base` is a hub name or a folder, of BERT's family."""

    reads_parent = True

    def __init__(self, settings: PretrainedSettings, base: str, pin: Pin | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.tokenizer, self.base, self._pin = load_base(base, settings.layers, pin or Pin())
        self.width = self.base.config.hidden_size
        self._packed: list[PackedLayer] = []
        for layer in self.base.encoder.layer[settings.frozen_layers :]:
            for name, module in list(layer.named_modules()):
                if isinstance(module, nn.Linear):
                    layer.set_submodule(name, _Adapted(module, settings.rank))

    def values(self) -> dict[str, Any]:
        return {"base": self._pin._asdict()}

    def encode(self, text: str, parent: str | None = None) -> list[int]:
        return self.encode_all([text], [parent])[0]

    def encode_all(self, texts: Sequence[str], parents: Sequence[str | None]) -> list[list[int]]:
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        comment_ids = self._numbers(texts, self.settings.tokens)
        parent_ids = self._numbers(
            [parent or "" for parent in parents], self.settings.parent_tokens
        )
        return [
            [start, *text, end, *parent, end] if parent else [start, *text, end]
            for text, parent in zip(comment_ids, parent_ids, strict=True)
        ]

    def forward(self, texts: Sequence[Numbers]) -> Tensor:
        tokens, real = self.padded(texts, self.tokenizer.pad_token_id)
        ends = tokens == self.tokenizer.sep_token_id
        in_comment = ends.cumsum(1) - ends.long() == 0
        if not self._packed:
            states = self.base(input_ids=tokens, attention_mask=real).last_hidden_state
            return masked_mean(states, in_comment)
        states, lengths = self.base.embeddings(input_ids=tokens)[real], list(map(len, texts))
        for layer in self._packed:
            states = layer(states, lengths)
        comments = states[in_comment[real]].split(in_comment.sum(1).tolist())
        return torch.stack([comment.mean(0) for comment in comments])

    def for_scoring(self, *, reduced: bool = False) -> None:
        self._fold_adapters()
        has_onednn = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        if self.device.type == "cpu" and not reduced and has_onednn:
            for name, module in list(self.base.named_modules()):
                if isinstance(module, nn.Linear):
                    self.base.set_submodule(name, _OneDnnLinear(module))

    def quantize(self) -> None:
        if not can_pack(self.base.config):
            self.for_scoring()
            return
        self._fold_adapters()
        # The sample shows which columns run large. They are much the same for any text.
        sizes = input_sizes(self.base, lambda: self([self.encode(SAMPLE)]))
        self._packed = [PackedLayer(layer, sizes) for layer in self.base.encoder.layer]
        self.one_core_a_pass = True
        del self.base.encoder

    def quantize_for_training(self) -> None:
        sizes = input_sizes(self.base, lambda: self([self.encode(SAMPLE)]))
        for name, module in list(self.base.named_modules()):
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                narrows = module.in_features > module.out_features  # See `PackedLayer`.
                smoothing = None if narrows else sizes[module]
                self.base.set_submodule(name, FrozenInt8Linear(module, smoothing))
        self.one_core_a_pass = True

    def _fold_adapters(self) -> None:
        for name, module in list(self.base.named_modules()):
            if isinstance(module, _Adapted):
                module.frozen.weight += (module.up.weight @ module.down.weight).detach()
                self.base.set_submodule(name, module.frozen)

    def _numbers(self, texts: Sequence[str], limit: int) -> list[list[int]]:
        tokenizer = self.tokenizer.backend_tokenizer
        tokenizer.encode_special_tokens = True  # A comment that spells <s> is still only text.
        starts = [text[: 20 * limit] for text in texts]
        found = tokenizer.encode_batch_fast(starts, add_special_tokens=False)
        return [encoding.ids[:limit] for encoding in found]


class _OneDnnLinear(nn.Module):
    """On AMD processors, oneDNN multiplies in float32 half again as fast as torch's default."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight, self._bias = (p.detach().to_mkldnn() for p in (linear.weight, linear.bias))

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.to_mkldnn(), self._weight, self._bias).to_dense()


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.add(self.frozen(inputs), self.up(self.down(inputs)))

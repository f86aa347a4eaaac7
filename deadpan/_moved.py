"""Import paths of earlier releases, and the modules that they lead to now."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "deadpan.worker.backfill": "deadpan.worker.jobs.backfill",
    "deadpan.worker.comment": "deadpan.messages.comment",
    "deadpan.worker.dead_letter": "deadpan.messages.dead_letter",
    "deadpan.worker.judge": "deadpan.worker.loading",
    "deadpan.worker.lifecycle": "deadpan.worker.service.lifecycle",
    "deadpan.worker.logs": "deadpan.worker.service.logs",
    "deadpan.worker.metrics": "deadpan.worker.service.metrics",
    "deadpan.worker.monitor": "deadpan.worker.service.monitor",
    "deadpan.worker.parsing": "deadpan.messages.parsing",
    "deadpan.worker.policy": "deadpan.worker.policies",
    "deadpan.worker.reddit": "deadpan.worker.platforms.reddit",
    "deadpan.worker.reddit.client": "deadpan.worker.platforms.reddit.client",
    "deadpan.worker.reddit.deletions": "deadpan.worker.platforms.reddit.deletions",
    "deadpan.worker.reddit.source": "deadpan.worker.platforms.reddit.source",
    "deadpan.worker.reddit.stream": "deadpan.worker.platforms.reddit.stream",
    "deadpan.worker.rescoring": "deadpan.worker.jobs.rescoring",
    "deadpan.worker.retention": "deadpan.worker.jobs.retention",
    "deadpan.worker.thresholds": "deadpan.worker.jobs.thresholds",
    "deadpan.worker.times": "deadpan.messages.times",
    "deadpan.worker.utterances": "deadpan.scoring.utterances",
    "deadpan.worker.verdict": "deadpan.messages.verdict",
}


class _Redirect:
    """An import hook. An old path gives the very module that the new path gives, not a copy."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty module, which `exec_module` then replaces."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def install() -> None:
    # First in line, or Python would find a moved package's files again under their old names.
    sys.meta_path.insert(0, _Redirect())

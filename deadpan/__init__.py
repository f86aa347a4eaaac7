"""deadpan scores comments for sarcasm, and for hostility to someone in the conversation.

    detector = deadpan.load()
    [verdict] = detector.score(["Yeah, because that worked so well last time."])

The names in `__all__` are the public API. Each is imported on first use, so that importing this
package doesn't import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from deadpan.errors import BadComment, DeadpanError, Outage, UserError

if TYPE_CHECKING:
    from deadpan.messages.comment import Comment
    from deadpan.messages.verdict import Verdict
    from deadpan.scoring.detector import Detector, load

__version__ = "0.3.0"
__all__ = [
    "BadComment",
    "Comment",
    "DeadpanError",
    "Detector",
    "Outage",
    "UserError",
    "Verdict",
    "load",
]

_MODULE_OF = {
    "Comment": "deadpan.messages.comment",
    "Detector": "deadpan.scoring.detector",
    "Verdict": "deadpan.messages.verdict",
    "load": "deadpan.scoring.detector",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'deadpan' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

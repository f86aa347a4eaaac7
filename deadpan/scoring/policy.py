"""What a subreddit wants done with scores."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, field_validator

from deadpan.messages.comment import typed_author_keys
from deadpan.scoring.alerts import Readiness


class ThreadPolicy(BaseModel):
    """What differs in threads whose title holds some text, in either case."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str = Field(min_length=1)
    mode: Literal["on", "shadow", "off"] | None = None
    threshold: float | None = Field(None, ge=0, le=1)


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    mode: Literal["on", "shadow", "off"] = "on"
    """`shadow` flags as usual but nothing is `actionable`. `off` neither scores nor stores."""
    threshold: float | None = Field(None, ge=0, le=1)
    """The score at which a comment is flagged. Unset, it is the bundle's."""
    exempt_authors: frozenset[str] = frozenset({"automoderator"})
    """Scored but never flagged. A list replaces the one it would inherit."""
    flag_marked: bool = True
    """Whether the author's own `/s` flags a comment by itself."""
    flag_mocking: bool = False
    """Whether aLtErNaTiNg CaSe flags a comment by itself."""
    alerts: Readiness = "usual"
    """How readily a conversation raises an alert."""
    model: str | None = None
    """The id of the model that `threshold` was chosen for. We warn if another is in use."""
    threads: tuple[ThreadPolicy, ...] = ()
    """Tables with a `title`, and a `mode` or a `threshold` for threads whose title holds that text.
    The first that fits counts."""

    def in_thread(self, title: str | None) -> "Policy":
        for rule in self.threads:
            if title and rule.title.casefold() in title.casefold():
                return self.model_copy(update=rule.model_dump(exclude={"title"}, exclude_none=True))
        return self

    @field_validator("exempt_authors")
    @classmethod
    def _as_keys(cls, names: frozenset[str]) -> frozenset[str]:
        return frozenset(key for name in names for key in typed_author_keys(name))


class PolicySource(Protocol):
    """Wherever policies are kept."""

    def of(self, subreddit_key: str | None) -> Policy:
        """The policy in force for the subreddit with this lower-cased name."""

    def reload(self) -> None:
        """Take up any change made since the last call."""


@dataclass(frozen=True)
class OnePolicy:
    """The same policy for every subreddit."""

    policy: Policy = field(default_factory=Policy)

    def of(self, subreddit_key: str | None) -> Policy:
        return self.policy

    def reload(self) -> None:
        """It never changes."""

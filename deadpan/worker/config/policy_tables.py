"""The `[policy]` and `[subreddits.NAME]` tables of deadpan.toml, and the mistakes in them."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deadpan.messages.comment import typed_subreddit_key
from deadpan.messages.names import community_label
from deadpan.scoring.policy import Policy

POLICY_TABLES = ("policy", "subreddits")


class PolicyTables:
    """Reads every table, and collects the mistakes so that the user hears of them all at once."""

    def __init__(self, config: dict[str, Any], path: Path | None, threshold: float | None = None):
        self._path = path
        self._override = {} if threshold is None else {"threshold": threshold}
        self.mistakes: list[str] = []
        self.policies: dict[str | None, Policy] = {}
        """By the subreddit's lower-cased name, and under None for all the others."""
        default = self._table(config, "policy")
        self._add(None, "policy", {}, default)
        subreddits = self._table(config, "subreddits")
        for name in subreddits:
            key = typed_subreddit_key(name)
            if key in self.policies:
                self.mistakes.append(
                    f"{path} has two tables for {community_label(key)}: merge them."
                )
            self._add(key, f"subreddits.{name}", default, self._table(subreddits, name))

    def _table(self, parent: dict[str, Any], name: str) -> dict[str, Any]:
        table = parent.get(name, {})
        if isinstance(table, dict):
            return table
        self.mistakes.append(f"In {self._path}, {name} must be a table: see docs/settings.md.")
        return {}

    def _add(
        self, key: str | None, table: str, inherited: dict[str, Any], written: dict[str, Any]
    ) -> None:
        try:
            policy = Policy.model_validate(inherited | written | self._override)
            threads = tuple(rule.model_copy(update=self._override) for rule in policy.threads)
            self.policies[key] = policy.model_copy(update={"threads": threads})
        except ValidationError as error:
            for problem in error.errors():
                name = str(problem["loc"][0])
                cause = f"{problem['msg']}."
                if problem["type"] == "extra_forbidden":
                    cause = f"there is no such key. {nearest(name, Policy.model_fields)}"
                if name in written or key is None:
                    self.mistakes.append(f"Invalid {name} under [{table}] in {self._path}: {cause}")


def nearest(written: str, known: Iterable[str]) -> str:
    """Offer the nearest spelling in a sentence, or else say where the names are listed."""
    names = {name.removeprefix("DEADPAN_"): name for name in known}
    close = get_close_matches(written.removeprefix("DEADPAN_"), names, n=1, cutoff=0.7)
    return f"Did you mean {names[close[0]]}?" if close else "See docs/settings.md for the names."

"""Each subreddit's policy, read from deadpan.toml and followed as that file changes."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deadpan.errors import UserError
from deadpan.messages.comment import typed_author_keys
from deadpan.messages.names import community_label
from deadpan.scoring.policy import Policy
from deadpan.worker.config.loading import read_config
from deadpan.worker.config.policy_tables import POLICY_TABLES, PolicyTables
from deadpan.worker.service import metrics

log = logging.getLogger(__name__)
_TABLES_NAMED = 5


class Policies:
    """`[policy]` holds for every subreddit; `[subreddits.NAME]` changes parts of it for one."""

    def __init__(self, path: Path | None = None, threshold: float | None = None) -> None:
        """`threshold` comes from the command line, and beats any in the file."""
        self.path, self.threshold = path, threshold
        self._model_id: str | None = None
        self._our_accounts: frozenset[str] = frozenset()
        self._version = self._file_version()
        self._by_subreddit, self._settings = self._read()

    def of(self, subreddit_key: str | None) -> Policy:
        return self._by_subreddit.get(subreddit_key) or self._by_subreddit[None]

    def describe(self) -> str:
        """Describe the policies in force. A subreddit's is shown only where it differs."""
        default = self._by_subreddit[None].model_dump(mode="json", exclude_none=True)
        shown = [f"policy: {_listed(default)}"]
        for key, policy in self._by_subreddit.items():
            values = policy.model_dump(mode="json", exclude_none=True)
            if changes := {name: v for name, v in values.items() if v != default.get(name)}:
                shown.append(f"{community_label(key or '')}: {_listed(changes)}")
        return "; ".join(shown)

    def use_with(self, model_id: str, accounts: Iterable[str] = ()) -> None:
        """Exempt our `accounts`, and warn of thresholds that weren't chosen for this model.

        Both happen now, and again after each reload.
        """
        self._model_id = model_id
        self._our_accounts = frozenset(key for name in accounts for key in typed_author_keys(name))
        self._put_in_force(self._by_subreddit)

    def _put_in_force(self, policies: dict[str | None, Policy]) -> None:
        ours = self._our_accounts
        self._by_subreddit = {
            key: policy.model_copy(update={"exempt_authors": policy.exempt_authors | ours})
            for key, policy in policies.items()
        }
        if doubt := self._model_id and self.doubt_about(self._model_id):
            log.warning("%s", doubt)

    def doubt_about(self, model_id: str) -> str | None:
        """Return a warning if any threshold names another model, or none."""
        if self.threshold is not None:
            return None
        default = self._by_subreddit[None]
        tables = [
            f"[{f'subreddits.{key}' if key else 'policy'}] names {policy.model or 'no model'}"
            for key, policy in self._by_subreddit.items()
            if policy.threshold is not None and policy.model != model_id
            if key is None or (policy.threshold, policy.model) != (default.threshold, default.model)
        ]
        if not tables:
            return None
        if len(tables) > _TABLES_NAMED:
            tables[_TABLES_NAMED:] = [f"and {len(tables) - _TABLES_NAMED} more"]
        return (
            f"A threshold holds for one model, and {model_id} is in use, but in {self.path} "
            f"{', '.join(tables)}. Run deadpan calibrate, or confirm the threshold with "
            f'model = "{model_id}".'
        )

    def reload(self) -> None:
        """Take up a changed file. One that is broken, or has gone, leaves things as they were."""
        if (version := self._file_version()) == self._version:
            return
        self._version = version
        try:
            if version is None or not version[1]:  # As an editor leaves it while it saves.
                raise UserError(f"{self.path} is missing or empty.")
            policies, settings = self._read()
        except UserError as error:
            log.error("Keeping the old policy. %s", error)
            metrics.POLICY_BROKEN.set(1)
            return
        log.info("Reloaded the policy from %s.", self.path)
        metrics.POLICY_BROKEN.set(0)
        self._put_in_force(policies)
        names = sorted(settings | self._settings)
        if changed := [name for name in names if settings.get(name) != self._settings.get(name)]:
            log.warning("These settings change only at a restart: %s.", ", ".join(changed))

    def _file_version(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return None
        return (status.st_mtime_ns, status.st_size) if status else None

    def _read(self) -> tuple[dict[str | None, Policy], dict[str, Any]]:
        """Return the policies, and the settings beside them."""
        config = read_config(self.path) if self.path else {}
        if stray := {"subreddit", "policies"} & config.keys():
            raise UserError(
                f"{self.path} has [{stray.pop()}]: write [policy] or [subreddits.NAME]."
            )
        tables = PolicyTables(config, self.path, self.threshold)
        if tables.mistakes:
            raise UserError(" ".join(tables.mistakes))
        return tables.policies, {k: v for k, v in config.items() if k not in POLICY_TABLES}


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {json.dumps(value)}" for name, value in values.items())

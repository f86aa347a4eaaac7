"""Each subreddit's policy, read from deadpan.toml and followed as that file changes."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deadpan.errors import UserError
from deadpan.messages.names import community_label
from deadpan.scoring.policy import Policy
from deadpan.worker.config.policy_tables import POLICY_TABLES, PolicyTables
from deadpan.worker.config.settings import read_config
from deadpan.worker.service import metrics

log = logging.getLogger(__name__)
_TABLES_NAMED = 5


@dataclass
class Policies:
    """`[policy]` holds for every subreddit; `[subreddits.NAME]` changes parts of it for one."""

    path: Path | None = None
    threshold: float | None = None
    """From the command line; it beats the file's."""
    _by_subreddit: dict[str | None, Policy] = field(init=False)
    _version: tuple[int, int] | None = field(init=False)
    _model_id: str | None = field(init=False, default=None)
    _settings: dict[str, Any] = field(init=False)
    """The rest of the file, as it was when this process read its settings."""

    def __post_init__(self) -> None:
        self._version = self._file_version()
        self._by_subreddit, self._settings = self._read()

    def of(self, subreddit_key: str | None) -> Policy:
        return self._by_subreddit.get(subreddit_key) or self._by_subreddit[None]

    def describe(self) -> str:
        """The policies in force. A subreddit's shows only how it differs from the others."""
        default = self._by_subreddit[None].model_dump(mode="json", exclude_none=True)
        shown = [f"policy: {_listed(default)}"]
        for key, policy in self._by_subreddit.items():
            own = policy.model_dump(mode="json", exclude_none=True)
            if changes := {name: v for name, v in own.items() if v != default.get(name)}:
                shown.append(f"{community_label(key or '')}: {_listed(changes)}")
        return "; ".join(shown)

    def use_with(self, model_id: str) -> None:
        """Warn, now and after each reload, of thresholds that weren't chosen for this model."""
        self._model_id = model_id
        if doubt := self.doubt_about(model_id):
            log.warning("%s", doubt)

    def doubt_about(self, model_id: str) -> str | None:
        """A sentence on the thresholds that name another model or none, if there are any."""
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
            self._by_subreddit, settings = self._read()
        except UserError as error:
            log.error("Keeping the old policy. %s", error)
            metrics.POLICY_BROKEN.set(1)
        else:
            log.info("Reloaded the policy from %s.", self.path)
            names = sorted(settings | self._settings)
            if changed := [
                name for name in names if settings.get(name) != self._settings.get(name)
            ]:
                log.warning("These settings change only at a restart: %s.", ", ".join(changed))
            metrics.POLICY_BROKEN.set(0)
            if self._model_id:
                self.use_with(self._model_id)

    def _file_version(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return None
        return (status.st_mtime_ns, status.st_size) if status else None

    def _read(self) -> tuple[dict[str | None, Policy], dict[str, Any]]:
        """The policies, and the settings beside them."""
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

"""Reading the settings. An option beats a variable, and a variable beats deadpan.toml."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource

from deadpan.errors import UserError
from deadpan.worker.config import CONFIG_VARIABLE
from deadpan.worker.config.policy_tables import POLICY_TABLES, PolicyTables, nearest
from deadpan.worker.config.settings import Settings

log = logging.getLogger(__name__)

DEFAULT_CONFIG = Path("deadpan.toml")
_OTHER_VARIABLES = (CONFIG_VARIABLE, "DEADPAN_TEST_DATA", "DEADPAN_TOOLS")


def config_path(given: Path | None) -> Path:
    path = given or os.environ.get(CONFIG_VARIABLE)
    if path and not Path(path).is_file():
        raise UserError(f"There is no configuration file {path}: check --config.")
    return Path(path or DEFAULT_CONFIG)


def read_config(path: Path) -> dict[str, Any]:
    """Read a TOML file. A missing one counts as empty."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise UserError(f"Can't read {path}: {error}. Fix that file.") from error


def secrets_path(config: Path) -> Path:
    """Name the file of secrets beside `config`. It takes the same settings, and beats that file."""
    return config.with_suffix(".secrets.toml")


def from_environment() -> dict[str, Any]:
    return EnvSettingsSource(Settings)()


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """Raises one `UserError` that lists every mistake."""
    path = config_path(config)
    given = {name: value for name, value in flags.items() if value is not None}
    for warning in unknown_variables():
        log.warning("%s", warning)
    secrets = read_config(secrets_path(path))
    if stray := sorted(secrets.keys() - Settings.model_fields.keys()):
        hint = nearest(stray[0], Settings.model_fields)
        raise UserError(f"{secrets_path(path)} has no setting {stray[0]!r}. {hint}")
    return make_settings(read_config(path) | secrets | from_environment() | given, path)


def make_settings(whole: dict[str, Any], path: Path) -> Settings:
    """`whole` may hold policies too. Errors say that it was read from `path`."""
    try:
        return Settings(**{name: v for name, v in whole.items() if name not in POLICY_TABLES})
    except ValidationError as error:
        mistakes = {}
        for problem in error.errors(include_input=False):
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                hint = nearest(name, [*Settings.model_fields, *POLICY_TABLES])
                mistakes[name] = f"{path} has no setting {name!r}. {hint}"
            else:
                cause = problem["msg"].removeprefix("Value error, ")
                mistakes[name] = f"Invalid setting {name} (DEADPAN_{name.upper()}): {cause}."
        everything = [*mistakes.values(), *PolicyTables(whole, path).mistakes]
        raise UserError(" ".join(everything)) from None


def unknown_variables() -> list[str]:
    """Return a warning for each `DEADPAN_*` variable that we don't read."""
    known = [*(f"DEADPAN_{name.upper()}" for name in Settings.model_fields), *_OTHER_VARIABLES]
    return [
        f"{name} is not a setting, and is ignored. {nearest(name.upper(), known)}"
        for name in sorted(os.environ)
        if name.upper().startswith("DEADPAN_") and name.upper() not in known
    ]

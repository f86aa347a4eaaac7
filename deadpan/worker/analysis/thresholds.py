"""`calibrate`: a threshold for each subreddit, for a wanted rate of flags or a precision."""

import json
import logging
import math
import os
import tomllib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np
import tomlkit

from deadpan.errors import UserError
from deadpan.messages.comment import typed_subreddit_key
from deadpan.messages.names import shown_name
from deadpan.model.threshold import threshold_for
from deadpan.worker.analysis.advice import InForce, as_toml
from deadpan.worker.analysis.answers import FEWEST_ANSWERS
from deadpan.worker.analysis.quality import Quality, stored_quality
from deadpan.worker.config.detector import load_detector, load_scorer
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.writer import replacing
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import last_model, stored_scores
from deadpan.worker.store.schema import open_store

log = logging.getLogger(__name__)
_FEWEST_FLAGS = 5


class Suggestion(msgspec.Struct):
    subreddit: str
    model: str
    threshold: float
    comments: int
    flag_rate: float


def for_rate(
    rate: float, filters: Filters, settings: Settings, *, rescore: bool
) -> tuple[list[Suggestion], str]:
    """Return the suggestions, and their lines for deadpan.toml. Small subreddits are left out."""
    with open_store(settings) as database:
        model, pairs = _scores(database, filters, settings if rescore else None)
        scores: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for subreddit_key, score in pairs:
            if subreddit_key:
                scores[subreddit_key].append(score)
    enough = math.ceil(_FEWEST_FLAGS / rate)
    suggestions, tables = [], []
    for name in sorted(name for name in scores if len(scores[name]) >= enough):
        stored = np.array(scores[name])
        threshold = threshold_for(stored, rate)
        flagged = round(float(np.mean(stored >= threshold)), 5)
        suggestions.append(Suggestion(shown_name(name), model, threshold, len(stored), flagged))
        remark = f"  # flags {flagged:.2%} of {len(stored):,} comments"
        tables.append(as_toml(shown_name(name), threshold, model, remark))
    if not suggestions:
        raise UserError(
            f"That rate needs {enough:,} stored comments from a subreddit, and none that matches "
            "has them: replay or watch more, or ask for a higher --rate."
        )
    if few := len(scores) - len(suggestions):
        log.info("Left out %d subreddits with fewer than %d stored comments.", few, enough)
    return suggestions, "\n\n".join(tables)


def _scores(
    database: Database, filters: Filters, rescore_with: Settings | None
) -> tuple[str, Iterable[tuple[str | None, float]]]:
    """Return one model's id and its scores, each with its subreddit. By default it is the last."""
    if not rescore_with:
        model = last_model(database, filters) or ""
        return model, stored_scores(database, filters, model)
    from deadpan.worker.analysis.rescore import rescore_stored

    detector = load_detector(rescore_with, Policies(threshold=1))
    verdicts = (one.after for page in rescore_stored(database, detector, filters) for one in page)
    return detector.scorer.id, ((verdict.subreddit_key, verdict.score) for verdict in verdicts)


def for_precision(
    precision: float, filters: Filters, settings: Settings, policies: Policies
) -> tuple[list[Quality], str]:
    """Return what the answers show for each reviewed subreddit, and its lines for deadpan.toml."""
    with open_store(settings) as database:
        scorer = load_scorer(settings)
        default = InForce(scorer.id, scorer.threshold)
        qualities = stored_quality(database, filters, precision, policies, default)
    chosen: dict[str | None, Quality] = {}
    for quality in qualities:  # The model of the settings comes first.
        if quality.answers or quality.undecided:
            chosen.setdefault(quality.subreddit, quality)
    if not chosen:
        raise UserError(
            f"No flag that matches has been reviewed: answer {FEWEST_ANSWERS} or more of a "
            "subreddit's in deadpan serve, or use --rate."
        )
    return list(chosen.values()), "\n\n".join(
        f"# {json.dumps(name)}: {quality.advice.sentence}\n{quality.advice.toml}".strip()
        for name, quality in chosen.items()
    )


def write_thresholds(path: Path, suggested: str) -> None:
    """Merge the `suggested` lines into deadpan.toml, and keep the rest as it was written."""
    wanted = tomllib.loads(suggested)
    if not wanted:
        log.info("No threshold is suggested, so %s is unchanged.", path)
        return
    try:
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        if "policy" in wanted:
            document.setdefault("policy", tomlkit.table()).update(wanted["policy"])
        for name, values in wanted.get("subreddits", {}).items():
            tables = document.setdefault("subreddits", tomlkit.table(is_super_table=True))
            spellings = {typed_subreddit_key(written): written for written in tables}
            written = spellings.get(typed_subreddit_key(name), name)
            tables.setdefault(written, tomlkit.table()).update(values)
        with replacing(path.resolve()) as file:
            if path.exists():  # It may hold secrets.
                os.fchmod(file.fileno(), path.stat().st_mode)
            file.write(tomlkit.dumps(document).encode())
    except OSError as error:
        raise UserError(f"Can't write {path}: {error.strerror}.") from error

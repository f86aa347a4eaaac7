"""What `status` checks: the settings, the model, the servers and the credentials."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from deadpan.errors import Outage, UserError
from deadpan.messages.times import iso_time
from deadpan.worker.config.detector import load_scorer
from deadpan.worker.config.loading import config_path, load_settings, unknown_variables
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import write_duration
from deadpan.worker.kafka.cluster import Cluster
from deadpan.worker.kafka.topics import (
    compacted_topics,
    existing_topics,
    group_lag,
    longest_life,
    offsets_missing_from,
)
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.platforms.registry import check_readable, subreddit_keys
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import State, backlog
from deadpan.worker.store.forget import erasure_log_of, missing_erasures
from deadpan.worker.store.positions import rewound_at
from deadpan.worker.store.queries import census
from deadpan.worker.store.retention import stored_retention
from deadpan.worker.store.schema import REVISION, ensure_schema, revision

Finding = tuple[str, dict[str, int]] | None
"""What a check found, with its counts. None when the part isn't set up, which is no fault."""


def run_checks(config: Path | None, *, no_model: bool) -> list[dict[str, Any]]:
    settings, path = load_settings(config), config_path(config)

    checks: dict[str, Callable[[Settings], Finding]] = {
        "settings": lambda settings: _check_settings(settings, path),
        "model": lambda settings: _check_model(settings, path),
        "database": _check_database,
        "kafka": _check_kafka,
        "reddit": _check_reddit,
        "deliveries": _check_deliveries,
    }
    if settings.communities:
        checks |= {"communities": _check_communities, "watch": _check_watch}
    if no_model:
        del checks["model"]
    return [_report(name, check, settings) for name, check in checks.items()]


def _report(name: str, check: Callable[[Settings], Finding], settings: Settings) -> dict[str, Any]:
    try:
        finding = check(settings)
    except (Outage, UserError) as error:
        return {"check": name, "state": "failed", "detail": str(error), "counts": {}}
    if finding is None:
        return {"check": name, "state": "unset", "detail": "", "counts": {}}
    detail, counts = finding
    return {"check": name, "state": "ok", "detail": detail, "counts": counts}


def _check_settings(settings: Settings, config: Path) -> Finding:
    notes = [
        f"from {config} and the environment" if config.exists() else "from the environment",
        Policies(config).describe(),
        *unknown_variables(),
    ]
    return "; ".join(notes), {}


def _check_model(settings: Settings, config: Path) -> Finding:

    scorer = load_scorer(settings)
    detail = f"{scorer.id} on {scorer.device.type}, threshold {scorer.threshold}"
    with suppress(UserError):  # The check of the settings reports a broken file.
        if doubt := Policies(config).doubt_about(scorer.id):
            detail = f"{detail}. {doubt}"
    return detail, {}


def _check_database(settings: Settings) -> Finding:

    with Database.from_settings(settings) as database:
        if revision(database) is None:
            retention = write_duration(settings.retention)
            return f"{database}, empty until its first use; retention: {retention}", {}
        ensure_schema(database)
        _check_not_restored(database, settings)
        retention = write_duration(stored_retention(database))
        return f"{database}; retention: {retention}", census(database)


def _check_not_restored(database: Database, settings: Settings) -> None:

    signs = []
    if settings.kafka_brokers:
        with suppress(Outage, UserError):  # The check of Kafka reports these.
            cluster, inputs = Cluster(settings), settings.kafka_topics[:2]
            if count := sum(offsets_missing_from(database, cluster, topic) for topic in inputs):
                signs.append(f"it lacks {count:,} offsets, which a running worker will store again")
    erasure_log = erasure_log_of(database, settings)
    if undone := missing_erasures(database, erasure_log):
        signs.append(f"it lacks {len(undone):,} of the erasures in {erasure_log}")
    if moment := rewound_at(database):
        signs.append(f"a worker found that it had lost commits, at {iso_time(moment)} UTC")
    if signs:
        raise UserError(
            f"The database {database} seems to have been restored: {'; '.join(signs)}. Run "
            "deadpan forget --again, as docs/runbook.md describes."
        )


def _check_kafka(settings: Settings) -> Finding:

    if not settings.kafka_brokers:
        return None
    cluster = Cluster(settings)
    existing = existing_topics(cluster)
    notes = [settings.kafka_brokers]
    if missing := ", ".join(t for t in settings.kafka_topics if t not in existing):
        if not settings.kafka_create_topics:
            raise UserError(f"Kafka lacks the topics {missing}: create them.")
        notes.append(f"still to be created: {missing}")
    life = longest_life(cluster)
    if life is None or life > settings.deduplication_period.total_seconds():
        notes.append("topic retention is longer than DEADPAN_DEDUPLICATION_PERIOD: raise that")
    inputs = [topic for topic in settings.kafka_topics[:2] if topic in existing]
    if compacted := ", ".join(topic for topic in compacted_topics(cluster) if topic in inputs):
        raise UserError(
            f"Compaction would drop all but each author's last comment from {compacted}: set "
            "cleanup.policy=delete."
        )
    return "; ".join(notes), {f"unread in {topic}": group_lag(cluster, topic) for topic in inputs}


def _check_reddit(settings: Settings) -> Finding:
    from deadpan.worker.platforms.reddit.client import RedditClient

    if not (settings.reddit_client_id or settings.reddit_client_secret):
        return None
    try:
        RedditClient(settings).look_up(["t5_6"])
    except Refused as error:
        raise UserError("Reddit knows our app but forbids it the API: ask for access.") from error
    return "the credentials work", {}


def _check_deliveries(settings: Settings) -> Finding:

    groups = []
    # The check of the database reports its faults.
    with suppress(Outage, UserError), Database.from_settings(settings) as database:
        groups = backlog(database, time.time()) if revision(database) == REVISION else []
    notes = [
        f"{group.destination}: {group.size:,} {State(group.state).phrase}"
        + (f" ({group.problem.rstrip('.')})" if group.problem else "")
        for group in groups
    ]
    if any(group.problem and group.state != State.DAILY_CAP for group in groups):
        raise UserError("; ".join(notes))
    if not (notes or settings.notify_url or settings.accounts):
        return None
    return "; ".join(notes) or "none is waiting, or has failed in the last day", {}


def _check_communities(settings: Settings) -> Finding:

    names = [name for name in (settings.communities or "").split(",") if name.strip() != "-"]
    for key in subreddit_keys(names, instances=True):
        check_readable(key, settings)
    return f"{settings.communities} can be read", {}


def _check_watch(settings: Settings) -> Finding:

    port = settings.metrics_ports(9703)[0]
    url = httpx.URL(scheme="http", host=settings.metrics_host, port=port, path="/readyz")
    try:
        answer = httpx.get(url, trust_env=False)
    except httpx.HTTPError as error:
        raise UserError(f"It is not running: nothing answers at {url}.") from error
    if not answer.is_success:
        raise UserError(f"It is running, and is not ready: {answer.text.strip()[:200]}.")
    return "it is running, and ready", {}

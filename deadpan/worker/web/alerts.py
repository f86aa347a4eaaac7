"""The routes for alerts, and their shapes."""

import time
import zlib
from typing import Annotated, Any, Literal

import msgspec
from flask import abort
from msgspec import Meta

from deadpan.messages.alert import Alert, AlertOutcome
from deadpan.worker.filters import Filters
from deadpan.worker.store import alerts
from deadpan.worker.store.database import Database
from deadpan.worker.store.queue import thread_titles
from deadpan.worker.store.reviews import Reviewer
from deadpan.worker.web.guard import chosen_subreddits
from deadpan.worker.web.shapes import MOST_IDS, Id, Names

ALERTS_A_PAGE = 10


class AlertComment(msgspec.Struct):
    id: str
    author: str | None
    body: str
    created_utc: int | None
    parent_id: Annotated[str | None, Meta(description="Null unless it answers another comment.")]
    hostility: float | None
    is_hostile: Annotated[bool, Meta(description="Whether it counts toward the alert.")]


class Conversation(msgspec.Struct):
    alert: Alert
    title: Annotated[str | None, Meta(description="The post's.")]
    comments: Annotated[list[AlertComment], Meta(description="In order of writing.")]
    stamp: Annotated[int, Meta(description="It changes when any of the rest does.")]


class AlertsRequest(msgspec.Struct):
    subreddits: Names = ""
    state: Literal["open", "closed"] = "open"
    after: Annotated[str, Meta(pattern=r"^(-?\d{1,12}_[!-~]{1,600})?$")] = ""


class Conversations(msgspec.Struct):
    items: list[Conversation]
    after: Annotated[str | None, Meta(description="For the next page, if there is one.")]


class AlertChangesRequest(msgspec.Struct):
    subreddits: Names = ""
    stamps: Annotated[
        dict[Id, int], Meta(max_length=MOST_IDS, description="Those of the items, by alert id.")
    ] = {}


class AlertChanges(msgspec.Struct):
    open: int
    closed: int
    open_ids: Annotated[list[str], Meta(description="Newest first, and at most 200.")]
    changed: Annotated[list[Conversation], Meta(description="Their stamps are not those given.")]
    gone: Annotated[list[str], Meta(description="The ids of those that are no longer stored.")]


class CloseRequest(msgspec.Struct, forbid_unknown_fields=True):
    alert_id: Id
    outcome: Annotated[AlertOutcome | None, Meta(description="Null opens the alert again.")]


class AlertRoutes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def alerts(self, caller: Reviewer, asked: AlertsRequest) -> Conversations:
        """Open or closed alerts, newest first, each with its conversation."""
        filters = Filters(chosen_subreddits(caller, asked.subreddits))
        raised_at, _, alert_id = asked.after.partition("_")
        before = (int(raised_at), alert_id) if asked.after else None
        found = alerts.list_alerts(
            self._database, filters, asked.state, before=before, limit=ALERTS_A_PAGE + 1
        )
        page = found[:ALERTS_A_PAGE]
        after = f"{page[-1].raised_at}_{page[-1].id}" if found[ALERTS_A_PAGE:] else None
        return Conversations(list(map(self._conversation, page)), after)

    def alert_changes(self, caller: Reviewer, asked: AlertChangesRequest) -> AlertChanges:
        """Which alerts are open, and what has changed in those that the caller has fetched."""
        filters = Filters(chosen_subreddits(caller, asked.subreddits))
        changed, gone = [], []
        for alert_id, stamp in asked.stamps.items():
            if not (alert := alerts.find_alert(self._database, alert_id, caller.subreddits)):
                gone.append(alert_id)
            elif (conversation := self._conversation(alert)).stamp != stamp:
                changed.append(conversation)
        counts = alerts.count_alerts(self._database, filters).values()
        return AlertChanges(
            sum(count.open for count in counts),
            sum(count.needed + count.not_needed for count in counts),
            [alert.id for alert in alerts.list_alerts(self._database, filters)],
            changed,
            gone,
        )

    def close_alert(self, caller: Reviewer, asked: CloseRequest) -> Alert:
        """Say whether an alert needed a moderator, or open it again."""
        closing = asked.outcome, caller.name, int(time.time())
        alert = alerts.close_alert(self._database, asked.alert_id, caller.subreddits, *closing)
        return alert or abort(404, "No such alert is stored. Its comments may have been erased.")

    def _conversation(self, alert: Alert) -> Conversation:
        rows = alerts.conversation(self._database, alert.id)
        titles = [row.link_title for row in rows if row.link_title]
        titles = titles or list(thread_titles(self._database, rows[:1]).values())
        shown = alert, titles[0] if titles else None, list(map(_comment, rows))
        return Conversation(*shown, zlib.crc32(msgspec.json.encode(shown)))


def _comment(row: Any) -> AlertComment:
    parent_id = None if row.parent_id == row.link_id else row.parent_id
    return AlertComment(
        row.id, row.author, row.body, row.created_utc, parent_id, row.hostility, row.is_hostile
    )

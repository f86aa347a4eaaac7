"""The two kinds of destination: a platform's report queue, and a chat. Neither removes anything.

A destination's `name` is stored, logged and used as a label, so it holds no secret. Sending raises
`Skip`, `Outage`, `Refused` or `Unanswered`, and `send_flag` returns the reason that it gave.
"""

import hashlib
import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from deadpan.errors import Outage, UserError
from deadpan.messages.names import UNKNOWN, network_of
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.messages.verdict import Verdict
from deadpan.worker.delivery.notices import Notices
from deadpan.worker.delivery.rules import Rules, Skip
from deadpan.worker.platforms.platform import Reporter, Target
from deadpan.worker.platforms.registry import open_reporters
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.store import alerts, deliveries, notice_facts
from deadpan.worker.store.database import Database
from deadpan.worker.store.deliveries import Delivery, State

if TYPE_CHECKING:
    from deadpan.worker.delivery.chat import Chat

log = logging.getLogger(__name__)
_LONGEST_REASON = 100  # Reddit's limit.
_SECONDS_BETWEEN_DIGESTS = 3600  # After a long outage, several are due at once.


def network_of_flag(flag: Verdict) -> str:
    """A comment that names no platform is never taken for Reddit's."""
    return UNKNOWN if flag.platform == UNKNOWN else network_of(flag.platform)


@dataclass(frozen=True)
class PlatformDestination:
    network: str
    reporter: Reporter
    rules: Rules

    @property
    def name(self) -> str:
        return self.reporter.account

    def takes(self, flag: Verdict) -> bool:
        return network_of_flag(flag) == self.network

    def find(self, flag: Verdict) -> Target:
        """The comment as it is now, if it should still be reported."""
        target = self.reporter.find(flag, with_thread=bool(self.rules.threads))
        if target.gone:
            raise Skip(State.WITHDRAWN)
        self.rules.check_thread(target.thread)
        if target.exempt:
            raise Skip(State.APPROVED)
        digest = hashlib.sha256(target.body.encode(errors="replace")).hexdigest()
        # It has been edited, or the flag's id belongs to another comment here.
        if not flag.evidence or flag.evidence.body_sha256 != digest:
            raise Skip(State.CHANGED)
        return target

    def send_flag(self, flag: Verdict) -> str:
        target = self.find(flag)
        reason = with_words(flag, target.body)
        self.reporter.report(target, reason)
        return reason


@dataclass(frozen=True)
class ChatDestination:
    chat: "Chat"
    notices: Notices
    rules: Rules

    @property
    def name(self) -> str:
        return self.chat.name

    def takes(self, flag: Verdict) -> bool:
        return self.rules.settings.send_every_flag

    def send_flag(self, flag: Verdict) -> str:
        stored = notice_facts.find_live_comment(self.notices.database, flag.comment_id)
        body, title = (stored.body, stored.title) if stored else (None, None)
        self.rules.check_thread(title)
        self.chat.send(self.notices.of_flag(flag, body, title))
        return flag.reason

    def send_alert(self, delivery: Delivery) -> str | None:
        """Returns the link to the conversation."""
        alert = alerts.find_alert(self.notices.database, delivery.content)
        if not alert or alert.outcome or not alert.hostile_comment_ids:
            raise Skip(State.WITHDRAWN)
        self.chat.send(self.notices.of_alert(alert))
        return alert.permalink

    def send_digest(self, now: float) -> None:
        """It covers the time since the last one, so it leaves nothing out."""
        since = deliveries.last_digest_at(self.notices.database, self.name) or now - SECONDS_A_DAY
        if not self.rules.settings.digest_time or 0 <= now - since < _SECONDS_BETWEEN_DIGESTS:
            raise Skip(State.WITHDRAWN)
        self.chat.send(self.notices.digest(since))


Destination = PlatformDestination | ChatDestination


def open_destinations(
    database: Database, rules: Rules, lifecycle: Lifecycle, *, sending: bool = True
) -> list[Destination]:
    """Raises `UserError` for a wrong password or URL. A platform that is down holds nothing up."""
    settings = rules.settings
    reporters = open_reporters(settings, lifecycle, sending=sending)
    found: list[Destination] = [PlatformDestination(n, r, rules) for n, r in reporters.items()]
    if settings.notify_url:
        from deadpan.worker.delivery.chat import open_chats

        chats = open_chats(settings.notify_url.get_secret_value())
        found += [ChatDestination(chat, Notices(database, settings), rules) for chat in chats]
    if sending and not found:
        raise UserError(
            "There is nowhere to send to: set DEADPAN_NOTIFY_URL for a chat, or an account with "
            "DEADPAN_LEMMY_ACCOUNT and DEADPAN_LEMMY_PASSWORD, or with DEADPAN_REDDIT_USERNAME and "
            "DEADPAN_REDDIT_PASSWORD."
        )
    for reporter in reporters.values() if sending else ():
        try:
            reporter.sign_in()
        except Outage as outage:
            log.warning("Can't sign in as %s yet. %s", reporter.account, outage)
    return found


def with_words(flag: Verdict, body: str) -> str:
    """The reason, with the phrase that raised the score. A flag holds only where that phrase is."""
    evidence = flag.evidence
    if not (evidence and evidence.spans) or flag.cause != "score" or flag.marker:
        return flag.reason
    words = " ".join(body[evidence.spans[0].start : evidence.spans[0].end].split())
    whole = f'{flag.reason}: "{words}"'
    brief = f'{flag.reason.partition(":")[0]}: "{words}"'
    return whole if len(whole) <= _LONGEST_REASON else brief[:_LONGEST_REASON]

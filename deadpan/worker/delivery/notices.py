"""The words of a notice. What a user wrote stays text: no ping, no markup and no link."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from deadpan.messages.alert import Alert
from deadpan.messages.names import community_label
from deadpan.messages.verdict import Verdict
from deadpan.worker.config.settings import Settings
from deadpan.worker.delivery.rules import HOSTILE
from deadpan.worker.filters import Filters
from deadpan.worker.service.logs import printable
from deadpan.worker.store import alerts, deliveries, notice_facts
from deadpan.worker.store.database import Database

_LONGEST_TITLE, _LONGEST_EXCERPT = 100, 160
_EXCERPTS, _LISTED = 3, 3  # With these, a digest fits in one message of Discord's.
_MARKUP = "@<>[]{}*_~`|\\#$"
# Each has a full-width twin, which reads the same and means nothing to a chat.
_TO_FULL_WIDTH = str.maketrans({sign: chr(ord(sign) + 0xFEE0) for sign in _MARKUP})
_INSIDE_A_WORD = {
    ".": "\N{MIDDLE DOT}",
    "\N{IDEOGRAPHIC FULL STOP}": "\N{IDEOGRAPHIC FULL STOP} ",
    ":": "\N{RATIO}",
    "&": "\N{FULLWIDTH AMPERSAND}",
}
_JOINING = re.compile(rf"[{''.join(_INSIDE_A_WORD)}](?=[^\s.”\"')])")
_PLAIN_COMMUNITY = re.compile(
    r"(r/|[a-z]+:)?[a-z0-9]+([_-][a-z0-9]+)*(@(?!everyone|here|room|channel|all)[a-z0-9.-]+)?"
)


def as_text(written: str, longest: int) -> str:
    """One line that no chat takes for a mention, for markup or for a link."""
    line = printable(unicodedata.normalize("NFKC", written[: 4 * longest]))
    line = line if len(line) <= longest else f"{line[: longest - 1]}…"
    return _JOINING.sub(lambda sign: _INSIDE_A_WORD[sign[0]], line).translate(_TO_FULL_WIDTH)


@dataclass(frozen=True)
class Notices:
    """Each is written as it is sent, so it holds nothing that has been erased by then."""

    database: Database
    settings: Settings

    def of_alert(self, alert: Alert) -> str:
        rows = alerts.conversation(self.database, alert.id)
        hostile = [row for row in rows if row.is_hostile]
        return _lines(
            f"A conversation in {_community(alert.subreddit_key)} is getting personal.",
            _thread(self._title(rows)),
            f"{_people(alert)}, {len(hostile)} of them hostile.",
            *(self._excerpt(row.body) for row in hostile[-_EXCERPTS:]),
            alert.permalink and f"Conversation: {_link(alert.permalink)}",
            self._on_page("Review", f"#alert={quote(alert.id, safe='')}"),
        )

    def of_flag(self, flag: Verdict, body: str | None, title: str | None) -> str:
        chances = [
            f"{chance:.0%} likely {quality}"
            for quality, chance in (("sarcastic", flag.probability), ("hostile", flag.hostility))
            if chance is not None
        ]
        return _lines(
            f"A flag in {_community(flag.subreddit_key)}. {as_text(flag.reason, _LONGEST_TITLE)}.",
            _thread(title),
            chances and f"By its words, it is {' and '.join(chances)}.",
            self._excerpt(body),
            _link(flag.permalink) if flag.permalink else as_text(flag.comment_id or "", 200),
        )

    def digest(self, since: float) -> str:
        read = notice_facts.count_live_comments(self.database, since)
        start = datetime.fromtimestamp(since, UTC).astimezone()
        return _lines(
            f"Daily digest: {_count(read, 'comment')} read since {start:%a %H:%M %Z}.",
            *self._open_alerts(),
            *self._hostile_flags(since),
            *self._held_back(since),
            self._on_page("Review", "#alerts"),
        )

    def _open_alerts(self) -> list[str]:
        pages = alerts.alert_pages(self.database, Filters(), "open")
        found = [alert for page in pages for alert in page if alert.actionable]
        lines = [f"{_count(len(found), 'open alert')}."]
        for alert in found[:_LISTED]:
            title = self._title(alerts.conversation(self.database, alert.id))
            lines.append(_entry(alert.subreddit_key, title, _people(alert), alert.permalink))
        return lines

    def _hostile_flags(self, since: float) -> list[str]:
        found = notice_facts.most_hostile_flags(self.database, since, HOSTILE, _LISTED)
        return ["The most hostile flags:" if found else "No hostile flags."] + [
            _entry(flag.subreddit_key, title, f"{flag.hostility:.0%} hostile", flag.permalink)
            for flag, _, title in found
        ]

    def _held_back(self, since: float) -> list[str]:
        held, totals = deliveries.held_back(self.database, since), Counter[str]()
        for _, kind, count in held:
            totals[kind] += count
        most = [f"{_count(n, kind)} in {_community(key)}" for key, kind, n in held[:_LISTED]]
        if len(held) > _LISTED:
            most.append(" and ".join(_count(n, kind) for kind, n in totals.items()) + " in all")
        return [f"Held back by the daily cap: {', '.join(most)}."] if held else []

    def _title(self, rows: Sequence[Any]) -> str | None:
        return notice_facts.thread_title(self.database, rows[0]) if rows else None

    def _excerpt(self, body: str | None) -> str | None:
        shown = body and self.settings.notice_excerpts
        return f"“{as_text(body or '', _LONGEST_EXCERPT)}”" if shown else None

    def _on_page(self, label: str, fragment: str) -> str | None:
        page = self.settings.page_url
        return page and f"{label}: {page.rstrip('/')}/{fragment}"


def _community(key: str | None) -> str:
    label = community_label(key) if key else "your feed"
    return label if _PLAIN_COMMUNITY.fullmatch(label) else as_text(label, _LONGEST_TITLE)


def _thread(title: str | None) -> str | None:
    return title and f"Thread: “{as_text(title, _LONGEST_TITLE)}”"


def _entry(key: str | None, title: str | None, size: str, link: str | None) -> str:
    about = [_community(key), title and f"“{as_text(title, _LONGEST_TITLE // 2)}”", size]
    return f"• {', '.join(filter(None, about))} {_link(link or '')}".rstrip()


def _people(alert: Alert) -> str:
    people = "1 person" if alert.people == 1 else f"{alert.people or 'Some'} people"
    return f"{people} and {_count(len(alert.comment_ids), 'comment')}"


def _link(url: str) -> str:
    return quote(url, safe=":/?=&%#+,;", errors="replace").replace("~", "%7E")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _lines(*lines: object) -> str:
    return "\n".join(str(line) for line in lines if line)

"""The names that a column may have for each of our fields, and the option `--column`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from deadpan.errors import UserError
from deadpan.messages.parsing import LABEL_FIELDS, PARENT_TEXT_FIELDS, TEXT_FIELDS

# Our fields, with the names that the parser itself reads, the first choice first.
OUR_NAMES: dict[str, Sequence[str]] = {
    "text": TEXT_FIELDS,
    "id": ["id"],
    "author": ["author"],
    "subreddit": ["subreddit"],
    "created_utc": ["created_utc"],
    "edited_utc": ["edited_utc", "edited"],
    "link_id": ["link_id"],
    "parent_id": ["parent_id"],
    "parent_text": PARENT_TEXT_FIELDS,
    "parent": ["parent"],
    "label": LABEL_FIELDS,
    "grade": ["grade"],
    "hostile": ["hostile"],
    "sample_weight": ["sample_weight"],
    "platform": ["platform"],
}
WELL_KNOWN_NAMES: dict[str, Sequence[str]] = {
    "text": ["comment_text", "comment_body", "body_text", "content", "message", "cooked"],
    "id": ["comment_id"],
    "author": ["user", "username", "author_name", "comment_author", "commenter"],
    "subreddit": ["community", "subreddit_name"],
    "created_utc": ["created", "created_at", "timestamp", "time", "date", "datetime", "posted_at"],
    "edited_utc": ["edited_at", "updated_at", "updated"],
    "link_id": ["post_id", "submission_id", "thread_id", "topic_id"],
    "parent_id": ["parent_comment_id", "comment_on", "reply_to_id", "in_reply_to_id"],
    "parent_text": ["parent_body", "post_title"],
}
_OTHER_SPELLINGS = {"body": "text", "time": "created_utc", "date": "created_utc"}
_DATE_ORDERS = {"day-first": True, "month-first": False}


@dataclass(frozen=True)
class Columns:
    """What `--column` said."""

    named: Mapping[str, str] = field(default_factory=dict)
    """From our field to the file's column. An empty name means that no column is that field."""
    required: bool = True
    """False where a command reads several files, which need not all have these columns."""
    announce: bool = True
    """Whether to say which columns were taken. False for a second reading of the same file."""
    day_first: bool | None = None
    """How to read a date such as 01/02/2016. With None it is refused."""

    @classmethod
    def parse(cls, options: Iterable[str] | None, *, required: bool = True) -> Self:
        named = {}
        for option in options or ():
            written, equals, theirs = option.partition("=")
            ours = _OTHER_SPELLINGS.get(written.strip().lower(), written.strip().lower())
            is_date_order = ours == "dates" and theirs.strip() in _DATE_ORDERS
            is_field = equals and ours in OUR_NAMES and (ours != "text" or theirs.strip())
            if not (is_date_order or is_field):
                raise UserError(
                    f"Can't use --column {option!r}: write FIELD=NAME, where FIELD is one of "
                    f"{', '.join(OUR_NAMES)}. Or write dates=day-first, or dates=month-first."
                )
            if ours in named:
                raise UserError(f"--column names {ours} twice: keep one.")
            named[ours] = theirs.strip()
        day_first = _DATE_ORDERS.get(named.pop("dates", ""))
        return cls(named, required, day_first=day_first)

    def __str__(self) -> str:
        return "".join(f":{ours}={theirs}" for ours, theirs in sorted(self.named.items()))

    def names_for(self, ours: str) -> list[str]:
        """Every name that a column for this field might have."""
        named = [name] if (name := self.named.get(ours)) else []
        return [*named, *OUR_NAMES[ours], *WELL_KNOWN_NAMES.get(ours, ())]

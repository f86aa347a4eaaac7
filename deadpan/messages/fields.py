"""Which of a file's columns, or of an object's keys, is which of our fields."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import OUR_NAMES, WELL_KNOWN_NAMES, Columns
from deadpan.messages.parsing import TEXT_FIELDS
from deadpan.messages.times import parse_time

log = logging.getLogger(__name__)
# These are in UTC for certain, so they beat a column that may hold a local time.
_SURE_TIMES = "unix_timestamp unix_time epoch timestamp_utc created_at_utc date_utc time_utc"
DATE_IS_GUESSED = "_date_is_guessed"
_MISSED = ("id", "author", "subreddit", "created_utc", "parent_id")
_SIGNS_OF_POSTS = {"url", "selftext", "numcomments"}
_SPREADSHEET_ERRORS = {"#NAME?", "#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#ERROR!"}
# How Python, pandas, R and databases write a missing value.
_NULL_WORDS = frozenset(
    {*_SPREADSHEET_ERRORS, "None", "nan", "NaN", "NaT", "<NA>", "NA", "N/A", "null", "NULL", "\\N"}
)
_MAY_BE_NULL = [name for ours, names in OUR_NAMES.items() if ours != "text" for name in names]
_NOBODY = re.compile(
    r"(/?u/)?[\[<(]?(deleted|removed|redacted|anonym(ous|i[sz]ed))([ _-](user|account))?[\]>)]?",
    re.IGNORECASE,
)
_POST_IN_A_LINK = re.compile(r"/r/\w+/comments/([a-z0-9]+)/")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d+")
_DEEPEST_PATH = 3
_INNER_NAME = re.compile(r"^_|\.")
_AN_ID = re.compile(r"t[13]_\w+|[a-z0-9]*\d[a-z0-9]*(\.0)?")


class ColumnMap:
    """The choice of columns for one file. It says what it chose, and stops if it can't choose."""

    def __init__(self, name: str, titles: Sequence[tuple[str, str]], columns: Columns) -> None:
        """`titles` has each column's name as written, and its key in a row's fields."""
        self._name, self._titles, self._columns = name, titles, columns
        self._told: set[str] = set()
        self._taken = self._named()
        for ours in OUR_NAMES:
            if ours not in self._taken and columns.named.get(ours) != "":
                self._taken |= self._guess(ours)
        names = {squashed(title) for title, _ in titles}
        has_posts = "title" in names and bool(names & _SIGNS_OF_POSTS)
        self._mixes_posts = has_posts and "parent_id" in self._taken
        if has_posts:
            self._refuse_posts()

        self._renames = {self._field(ours): key for ours, (_, key) in self._taken.items()}
        self._renames = {ours: key for ours, key in self._renames.items() if ours != key}
        # The parser must not fall back on a column that the user has ruled out or given a role.
        ruled_out = [
            ours for ours in columns.named if columns.named[ours] == "" or ours in self._taken
        ]
        hidden = {name for ours in ruled_out for name in OUR_NAMES[ours]} | {
            *self._renames.values()
        }
        kept = {key for ours, (_, key) in self._taken.items() if self._field(ours) == key}
        self._fixed: dict[str, Any] = dict.fromkeys(hidden - kept)
        if "created_utc" in self._renames and "created_utc" not in columns.named:
            self._fixed[DATE_IS_GUESSED] = True
        if self._taken and columns.announce:
            log.info("%s", self._description())

    @property
    def has_text(self) -> bool:
        return "text" in self._taken

    def apply(self, fields: dict[str, Any]) -> dict[str, Any]:
        """A row's fields, under our names."""
        if self._renames or self._fixed:
            renamed = {ours: value_at(fields, key) for ours, key in self._renames.items()}
            fields = fields | self._fixed | renamed
        if not fields.get("author_fullname"):  # With that, it is Reddit's own, and None is a name.
            fields = self._without_placeholders(fields)
        if self._mixes_posts:
            fields = self._among_posts(fields)
        if self._columns.day_first is not None:
            for name in ("created_utc", "edited_utc"):
                with suppress(ValueError):
                    fields = fields | {name: parse_time(fields.get(name), self._columns.day_first)}
        if "parent" in self._taken and isinstance(parent := fields.get("parent"), str | int):
            ours = "parent_id" if _AN_ID.fullmatch(str(parent)) else "parent_text"
            fields = fields | {ours: fields.get(ours) or parent}
        return fields

    def _named(self) -> dict[str, tuple[str, str]]:
        taken = {}
        for ours, theirs in self._columns.named.items():
            if found := self._find([theirs]):
                taken[ours] = self._only(found)
            elif theirs and self._columns.required:
                listed = ", ".join(repr(title[:30]) for title, _ in self._titles[:30])
                raise UserError(f"{self._name} has no column {theirs!r}. It has {listed}.")
        return taken

    def _guess(self, ours: str) -> dict[str, tuple[str, str]]:
        """One of our own names wins, and a well-known one counts if it is the only one."""
        free = [title for title in self._titles if title not in self._taken.values()]
        exact = [title for title in self._find(OUR_NAMES[ours]) if title in free]
        known = [title for title in self._find(WELL_KNOWN_NAMES.get(ours, ())) if title in free]
        if ours == "created_utc":
            known = self._find(_SURE_TIMES.split())[:1] or known
        fitting = exact + known
        if not fitting:
            return {}
        self._only([title for title in fitting if squashed(title[0]) == squashed(fitting[0][0])])
        choices = f"{' or '.join(repr(title) for title, _ in fitting)} could be the {ours}"
        fix = f"Choose with --column {ours}=NAME."
        if len(fitting) > 1 and ours == "text":
            raise UserError(f"In {self._name}, {choices}. {fix}")
        if len(known) > 1 and not exact:
            log.warning("In %s, %s, so we take neither. %s", self._name, choices, fix)
            return {}
        if exact and known and ours in ("id", "author"):  # One may be the post's.
            log.warning("In %s, %s, and we take the first. %s", self._name, choices, fix)
        return {ours: fitting[0]}

    def _find(self, names: Iterable[str]) -> list[tuple[str, str]]:
        wanted = [squashed(name) for name in names if name]
        found = [title for name in wanted for title in self._titles if squashed(title[0]) == name]
        # A database's own _id, or a path that only happens to fit, yields to a plain name.
        return [title for title in found if not _INNER_NAME.search(title[0])] or found

    def _only(self, found: Sequence[tuple[str, str]]) -> tuple[str, str]:
        if len(found) > 1:
            raise UserError(f"{self._name} has two columns named {found[0][0]!r}: remove one.")
        return found[0]

    def _refuse_posts(self) -> None:
        text = self._taken.get("text", ("", ""))[0]
        of_comments = "comment" in squashed(text) or self._taken.keys() & {"link_id", "parent_id"}
        if of_comments or "text" in self._columns.named or self._taken.keys() & {"parent", "label"}:
            return
        if text:
            raise UserError(
                f"{self._name} looks like posts, and not comments: its rows have a title and no "
                f"parent. To score them anyway, give --column text={text}."
            )

    def _among_posts(self, fields: dict[str, Any]) -> dict[str, Any]:
        """In a table of both, a post has a title and no parent. A comment's link names its post."""
        if fields.get("title") and not (fields.get("parent_id") or fields.get("link_id")):
            raise BadComment("a submission, not a comment")
        post = _POST_IN_A_LINK.search(str(fields.get("permalink")))
        return fields | {"link_id": fields.get("link_id") or (post and post[1])}

    def _field(self, ours: str) -> str:
        """The name under which the parser is to find this field."""
        key = self._taken[ours][1]
        if ours == "parent_text" and squashed(key) in ("posttitle", "linktitle"):
            return "link_title"
        return key if key in OUR_NAMES[ours] else OUR_NAMES[ours][0]

    def _description(self) -> str:
        taken = [
            ours if self._taken[ours][0] == ours else f"{ours} from {self._taken[ours][0]!r}"
            for ours in OUR_NAMES
            if ours in self._taken
        ]
        have: Collection[str] = {*self._taken, *(["parent_id"] if "parent" in self._taken else [])}
        missing = ", ".join(ours for ours in _MISSED if ours not in have)
        return f"{self._name}: taking {', '.join(taken)}." + (missing and f" Missing: {missing}.")

    def _without_placeholders(self, fields: dict[str, Any]) -> dict[str, Any]:
        for name in TEXT_FIELDS:
            if type(value := fields.get(name)) is str and value in _SPREADSHEET_ERRORS:
                raise BadComment(f"a spreadsheet has replaced its text with {value}")
        for name in _MAY_BE_NULL:
            if type(value := fields.get(name)) is not str:
                continue
            nobody = name == "author" and _NOBODY.fullmatch(value)
            rounded = "+" in value and name.endswith("id") and _ROUNDED_ID.fullmatch(value)
            if nobody or rounded or value in _NULL_WORDS:
                fields = fields | {name: None}
                if name not in self._told and (rounded or (name == "author" and "[" not in value)):
                    self._told.add(name)
                    why = ", as a spreadsheet has rounded it" if rounded else ""
                    log.info("%s: the %s %r is taken for none%s.", self._name, name, value, why)
        return fields


def paths_in(fields: Mapping[Any, Any], depth: int = _DEEPEST_PATH) -> Iterator[str]:
    """An object's keys. For one that holds an object, the dotted paths into that."""
    for key, value in fields.items():
        if not isinstance(value, dict):
            yield str(key)
        elif depth > 1:
            yield from (f"{key}.{path}" for path in paths_in(value, depth - 1))


def value_at(fields: Mapping[str, Any], path: str) -> Any:
    if path in fields or "." not in path:
        return fields.get(path)
    key, _, rest = path.partition(".")
    return value_at(fields[key], rest) if isinstance(fields.get(key), dict) else None


def with_our_names(fields: Mapping[str, Any]) -> dict[str, Any]:
    """One object's fields, read as a file's row would be. It raises `BadComment` if in doubt."""
    if "schema" in fields:
        return dict(fields)
    text_field = next((name for name in TEXT_FIELDS if fields.get(name) is not None), None)
    texts = {*TEXT_FIELDS, *WELL_KNOWN_NAMES["text"]} - {text_field} if text_field else ()
    # Sorted, since the rows of one dump may have their keys in a thousand orders.
    keys = tuple(sorted(key for key in paths_in(fields) if key not in texts))
    try:
        named = _map_of(keys).apply(dict(fields))
    except UserError as error:
        raise BadComment(str(error).partition(". ")[0]) from error
    if named.get(DATE_IS_GUESSED):
        try:
            parse_time(named["created_utc"])
        except ValueError:
            named["created_utc"] = None
    return named


@lru_cache(maxsize=256)
def _map_of(keys: tuple[str, ...]) -> ColumnMap:
    return ColumnMap("this object", [(key, key) for key in keys], Columns(announce=False))


def squashed(name: str) -> str:
    """A column's name without case, spaces or punctuation, so that its spellings are equal."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def field_name(title: str) -> str:
    """The key under which a row's fields hold this column."""
    return re.sub(r"[\s-]+", "_", title.strip().lower())

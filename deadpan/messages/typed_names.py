"""Communities and authors as people type them, which is also how we show them."""

import re
from collections.abc import Iterable

from deadpan.messages.comment import author_name, subreddit_name
from deadpan.messages.names import platform_of

_SEPARATOR = re.compile(r"(?<!\\),")
_JOINED_WITH_PLUS = re.compile(r"[\w./@!-]+(\+[\w./@!-]+)+")
_ON_A_PLATFORM = re.compile(r"([A-Za-z0-9_-]+):(.+)")


def split_names(written: str) -> list[str]:
    r"""The names in a list with commas between. `\,` is a comma within a name.

    Reddit's `games+books` is two names, and `forum:c++` and `forum:off topic` are one each.
    """
    names: list[str] = []
    for part in _SEPARATOR.split(written):
        name = part.replace("\\,", ",").strip()
        names += name.split("+") if _JOINED_WITH_PLUS.fullmatch(name) else [name]
    return [name for name in names if name]


def join_names(names: Iterable[str]) -> str:
    """A list that `split_names` can read."""
    return ",".join(name.replace(",", "\\,") for name in names)


def typed_fields(
    subreddit: str | None, author: str | None, platform: str | None = None
) -> dict[str, str | None]:
    """The fields of a typed comment. A prefix on either name, as in `forum:ann`, covers both."""
    names = {
        "subreddit": subreddit and subreddit_name(subreddit),
        "author": author and author_name(author),
    }
    for field, name in names.items():
        prefixed = _ON_A_PLATFORM.fullmatch(name or "")
        if prefixed and platform in (None, "", prefixed[1].lower()):
            platform, names[field] = prefixed[1].lower(), prefixed[2]
    return names | {"platform": platform or platform_of(subreddit, author)}

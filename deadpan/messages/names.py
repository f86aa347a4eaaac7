"""Keys for authors and communities, which keep one platform's names apart from another's."""

import re

REDDIT = "reddit"
LEMMY = "lemmy"
PIEFED = "piefed"
UNKNOWN = "unknown"
"""The platform of a comment that names none, and shows no sign of being Reddit's."""
_PREFIXED = re.compile(r"([a-z0-9_-]+):(.+)")
_FEDERATED = re.compile(r"[!@]?[^@\s]+@[^@\s]+")  # A lone @ in front is another site's handle.


def network_of(platform: str | None) -> str:
    """Platforms that federate share their authors and communities. Reddit's network is "".

    Comments of an unknown platform share it, so their names need no prefix in a policy.
    """
    if platform in (None, REDDIT, UNKNOWN):
        return ""
    return LEMMY if platform == PIEFED else platform or ""


def name_key(platform: str | None, name: str) -> str:
    """Reddit's keys are bare, since its tombstones are hashes that can't be rewritten."""
    if platform == REDDIT:
        return name.lower()
    network = network_of(platform)
    return f"{network}:{name.lower()}" if network else name.lower()


def typed_key(name: str) -> str:
    """The key for what a person types: `games`, `games@lemmy.example` or `forum:games`."""
    lowered = name.lower().removeprefix("!")
    if lowered.count("@") == 2:  # As in @ann@lemmy.example.
        lowered = lowered.removeprefix("@")
    if prefixed := _PREFIXED.fullmatch(lowered):
        return name_key(*prefixed.groups())
    return name_key(LEMMY, lowered) if _FEDERATED.fullmatch(lowered) else lowered


def platform_of(*typed_names: str | None) -> str:
    """The platform of a comment that is typed in, going by its community and its author."""
    return LEMMY if any(_FEDERATED.fullmatch(name) for name in typed_names if name) else REDDIT


def shown_name(key: str) -> str:
    """The shortest name that `typed_key` turns into `key`."""
    name = key.removeprefix(f"{LEMMY}:")
    return name if _FEDERATED.fullmatch(name) else key


def community_label(name: str) -> str:
    """A community's name for people: `r/games` on Reddit, and elsewhere as it is typed."""
    return shown_name(name) if "@" in name or ":" in name else f"r/{name}"

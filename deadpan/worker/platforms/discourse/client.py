"""The requests that we make of a forum. Each is a GET."""

from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from deadpan.errors import Outage
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import by_host, url_of
from deadpan.worker.platforms.discourse.posts import Forum, Position, Post
from deadpan.worker.platforms.http import Site
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.service.lifecycle import Lifecycle

T = TypeVar("T")
PAGE = 50


class NotFound(Refused):
    """The forum itself says so, and not a proxy before it."""


class Category(msgspec.Struct, frozen=True):
    id: int
    slug: str
    read_restricted: bool
    parent_category_id: int | None = None


class DiscourseClient(Site):
    """Its methods raise `Outage` where trying again may help, and `Refused` otherwise."""

    def __init__(self, host: str, settings: Settings, lifecycle: Lifecycle) -> None:
        url = url_of(host, settings.discourse_urls)
        super().__init__(host, url, settings.discourse_request_gap, lifecycle)
        self.forum = Forum(host, f"https://{host}{urlsplit(url).path}")
        keys = settings.discourse_keys.get_secret_value() if settings.discourse_keys else ""
        username, _, key = by_host(keys).get(host, "").rpartition(":")
        credentials = {"Api-Key": key, "Api-Username": username}
        self._credentials = {name: value for name, value in credentials.items() if value}

    def latest(self, before: int | None) -> list[Any]:
        """The newest posts are returned unparsed, so that a faulty one costs only itself."""
        fields = self._get(f"/posts.json?before={before}" if before else "/posts.json")
        return self._read(fields.get("latest_posts"), list[Any])

    def post(self, position: Position) -> Post:
        fields = self._get(f"/posts/by_number/{position.topic}/{position.number}.json")
        try:
            return msgspec.convert(fields, Post)
        except msgspec.ValidationError as error:
            raise Refused(f"{self.host} gave a post that we can't read") from error

    def category(self, number: int) -> Category:
        return self._read(self._get(f"/c/{number}/show.json").get("category"), Category)

    def find_category(self, slugs: str) -> Category:
        fields = self._get(f"/c/{quote(slugs)}/find_by_slug.json")
        return self._read(fields.get("category"), Category)

    def _read(self, fields: Any, kind: type[T]) -> T:
        try:
            return msgspec.convert(fields, kind)
        except msgspec.ValidationError as error:
            raise Outage(f"{self.host} doesn't answer as Discourse does ({error}).") from error

    def _get(self, path: str) -> dict[str, Any]:
        reply = self._request(path, self._credentials)
        error_type = str((reply.fields or {}).get("error_type") or "")[:100]
        if reply.status in (403, 404) and error_type:
            kind = NotFound if error_type == "not_found" else Refused
            raise kind(f"{self.host} says {error_type!r}")
        if reply.status != 200 or reply.fields is None:
            raise Outage(
                f"{self.host} answered with status {reply.status}, and not as Discourse does. If "
                "this lasts, check the host's name. We follow no redirect."
            )
        return reply.fields

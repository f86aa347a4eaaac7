"""Reporting a comment to its subreddit's moderators."""

from contextlib import suppress
from typing import Any

from deadpan.errors import BadComment
from deadpan.messages.comment import author_name
from deadpan.messages.parsing import parse_comment
from deadpan.messages.verdict import Verdict
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.platform import Refused, Target
from deadpan.worker.platforms.reddit.client import RedditClient
from deadpan.worker.service.lifecycle import Lifecycle


class RedditReporter:
    server = "reddit"

    def __init__(self, settings: Settings, lifecycle: Lifecycle, *, sending: bool) -> None:
        self._client = RedditClient(settings, logged_in=sending)
        self.account = f"u/{author_name(settings.reddit_username or '').lower()}"

    def sign_in(self) -> None:
        with suppress(Refused):
            self._client.look_up(["t5_6"])

    def find(self, flag: Verdict, *, with_thread: bool) -> Target:
        name = f"t1_{(flag.comment_id or '').removeprefix('t1_')}"
        wanted = [name, flag.link_id] if with_thread and flag.link_id else [name]
        try:
            things = {thing.get("name"): thing for thing in self._client.look_up(wanted)}
            comment = parse_comment(things[name], escaped=False)
        except (Refused, KeyError, BadComment) as error:
            raise Refused("Reddit won't show us the comment") from error
        post: dict[str, Any] = things.get(flag.link_id, {})
        thread = f"{post.get('title') or ''}\n{post.get('link_flair_text') or ''}"
        exempt = comment.official or comment.approved or f"u/{comment.author_key}" == self.account
        return Target(name, comment.body, thread, comment.textless, exempt)

    def report(self, target: Target, reason: str) -> None:
        self._client.report(target.handle, reason)

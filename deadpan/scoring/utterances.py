"""From comments to what the model sees of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from deadpan.features.text.cleaning import clean
from deadpan.messages.comment import Comment
from deadpan.messages.names import network_of
from deadpan.messages.parsing import MAX_PARENT_TEXT
from deadpan.model.utterance import Utterance


def to_utterance(comment: Comment, parent_body: str | None = None) -> Utterance:
    """`parent_body` is the parent comment's, where we have it."""
    return _utterance(comment, None if parent_body is None else _as_parent(parent_body), joins=True)


class Turn(NamedTuple):
    """Who wrote a comment, and what it answered."""

    author: str | None
    parent_id: str | None


_UNKNOWN = Turn(None, None)


class Threads:
    """Remembers the comments it has been shown, so that a later one finds its parent."""

    def __init__(
        self, bodies: Mapping[str, str] | None = None, turns: Mapping[str, Turn] | None = None
    ) -> None:
        """Both are by id: the `bodies` of earlier parents, and their `turns` and their parents'."""
        self._texts = {name: _as_parent(body) for name, body in (bodies or {}).items()}
        self._turns = dict(turns or {})

    def follow(self, comments: Sequence[Comment]) -> list[Utterance]:
        """A comment whose id was seen before doesn't join the documents again."""
        utterances = []
        for comment in comments:
            answered = self._turns.get(comment.parent_id or "", _UNKNOWN)
            before_that = self._turns.get(answered.parent_id or "", _UNKNOWN)
            said = _utterance(
                comment,
                self._texts.get(comment.parent_id or ""),
                joins=comment.id not in self._texts,
                earlier_authors=(before_that.author, answered.author),
            )
            if comment.id and said.joins:
                whole = len(comment.body) <= MAX_PARENT_TEXT
                self._texts[comment.id] = said.cleaned.text if whole else _as_parent(comment.body)
                self._turns[comment.id] = Turn(said.author, comment.parent_id)
            utterances.append(said)
        return utterances

    def follow_labelled(self, comment: Comment, label: bool | None) -> Utterance:
        """For a row of history. Its label, if it has one, counts as a marker would."""
        [utterance] = self.follow([comment])
        return utterance if label is None else replace(utterance, marked=label)


def _utterance(
    comment: Comment,
    parent: str | None,
    *,
    joins: bool,
    earlier_authors: tuple[str | None, str | None] = (None, None),
) -> Utterance:
    """`earlier_authors` wrote the comment's grandparent and its parent."""
    cleaned, author = clean(comment.body), comment.author_key
    first, second = earlier_authors
    if parent is None and comment.parent_text is not None:
        parent = _as_parent(comment.parent_text)
    return Utterance(
        cleaned,
        author,
        comment.subreddit_key,
        parent,
        marked=None if comment.marker_cut else cleaned.marker,
        joins=joins and not comment.textless,
        network=network_of(comment.platform),
        is_reply=bool(comment.answered_id) if comment.parent_id and comment.threaded else None,
        trades_replies=author is not None and author == first and second not in (None, author),
    )


def _as_parent(body: str) -> str:
    return clean(body[:MAX_PARENT_TEXT]).text

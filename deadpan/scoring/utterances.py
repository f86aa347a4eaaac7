"""From comments to what the model sees of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from deadpan.features.text.cleaning import clean
from deadpan.messages.comment import Comment
from deadpan.messages.names import network_of
from deadpan.messages.parsing import MAX_PARENT_TEXT
from deadpan.model.utterance import Utterance


def to_utterance(comment: Comment, parent_body: str | None = None) -> Utterance:
    """`parent_body` is the parent comment's, where we have it."""
    return _utterance(comment, None if parent_body is None else _as_parent(parent_body), joins=True)


class Threads:
    """Remembers the comments it has been shown, so that a later one finds its parent."""

    def __init__(self, bodies: Mapping[str, str] | None = None) -> None:
        self._texts = {name: _as_parent(body) for name, body in (bodies or {}).items()}

    def follow(self, comments: Sequence[Comment]) -> list[Utterance]:
        """A comment whose id was seen before doesn't join the documents again."""
        utterances = []
        for comment in comments:
            parent = self._texts.get(comment.parent_id or "")
            said = _utterance(comment, parent, joins=comment.id not in self._texts)
            if comment.id and said.joins:
                whole = len(comment.body) <= MAX_PARENT_TEXT
                self._texts[comment.id] = said.cleaned.text if whole else _as_parent(comment.body)
            utterances.append(said)
        return utterances

    def follow_labelled(self, comment: Comment, label: bool | None) -> Utterance:
        """For a row of history. Its label, if it has one, counts as a marker would."""
        [utterance] = self.follow([comment])
        return utterance if label is None else replace(utterance, marked=label)


def _utterance(comment: Comment, parent: str | None, *, joins: bool) -> Utterance:
    cleaned = clean(comment.body)
    if parent is None and comment.parent_text is not None:
        parent = _as_parent(comment.parent_text)
    return Utterance(
        cleaned,
        comment.author_key,
        comment.subreddit_key,
        parent,
        marked=None if comment.marker_cut else cleaned.marker,
        joins=joins and not comment.textless,
        network=network_of(comment.platform),
    )


def _as_parent(body: str) -> str:
    return clean(body[:MAX_PARENT_TEXT]).text

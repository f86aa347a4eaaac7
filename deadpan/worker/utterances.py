"""From comments to what the model sees of them."""

from collections.abc import Mapping, Sequence

from deadpan.features.cleaning import clean
from deadpan.model.utterance import Utterance
from deadpan.worker.comment import Comment
from deadpan.worker.parsing import MAX_PARENT_TEXT


def to_utterance(
    comment: Comment, parent_body: str | None = None, *, joins: bool = True
) -> Utterance:
    """`parent_body` is the parent comment's, where we have it."""
    cleaned = clean(comment.body)
    parent = comment.parent_text if parent_body is None else parent_body[:MAX_PARENT_TEXT]
    return Utterance(
        cleaned,
        comment.author_key,
        comment.subreddit_key,
        parent=None if parent is None else clean(parent).text,
        marked=None if comment.marker_cut and not cleaned.marker else cleaned.marker,
        joins=joins and not comment.deleted,
    )


class Threads:
    """Remembers the comments it has been shown, so that a later one finds its parent."""

    def __init__(self, bodies: Mapping[str, str] | None = None) -> None:
        self._bodies = dict(bodies or {})

    def follow(self, comments: Sequence[Comment]) -> list[Utterance]:
        """A comment whose id was seen before doesn't join the documents again."""
        utterances = []
        for comment in comments:
            parent = self._bodies.get(comment.parent_id or "")
            utterance = to_utterance(comment, parent, joins=comment.id not in self._bodies)
            if comment.id and utterance.joins:
                self._bodies[comment.id] = comment.body[:MAX_PARENT_TEXT]
            utterances.append(utterance)
        return utterances

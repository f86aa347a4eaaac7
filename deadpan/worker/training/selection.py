"""From comments to labelled examples, in three readings of the input.

The first finds the marked comments. The second finds sincere ones that are like them in all but
their wording, and samples the held-out threads. The third finds the parents of those we keep.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Self

import msgspec

from deadpan.features.text.cleaning import clean, hints_at_tone
from deadpan.messages.comment import spellings
from deadpan.messages.parsing import MAX_PARENT_TEXT
from deadpan.model.utterance import Example
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.training.samples import RANKS, Candidate, Sample, Split

log = logging.getLogger(__name__)
MOST_MARKED_HELD_OUT = 5000
_ENOUGH_SINCERE = 40_000  # With fewer marked comments than this, each gets several sincere ones.
_SECONDS_A_WEEK = 7 * 86_400
_MARKER_LENGTH = len(" /s")


class Step(StrEnum):
    MARKED = "Marked comments"
    SINCERE = "Sincere comments"
    PARENTS = "Parents"


Reader = Callable[[Step, int], Iterable[Candidate]]
"""Gives the candidates after a number. For `MARKED`, it may leave out those with no marker."""


class SelectionSettings(msgspec.Struct, frozen=True):
    marked: int = 200_000
    """The most marked comments to keep."""
    most_sincere_each: int = 4
    held_out_share: float = 0.2
    held_out_unmarked: int = 20_000
    seed: int = 0


class Selected(NamedTuple):
    """Each list is in the order of the input."""

    training: list[Example]
    held_out: list[Example]
    """The held-out threads' marked comments, and a plain random sample of their others."""


class Selection(msgspec.Struct):
    """All that has been chosen so far. It can be saved between any two candidates."""

    wanted: SelectionSettings
    marked: Sample
    unmarked_held_out: Sample
    steps_done: int = 0
    after: int = -1
    markers_seen: int = 0
    comments_seen: int = 0
    answered: list[Candidate] = []
    split: Split = msgspec.field(default_factory=Split)
    marking_authors: set[str] = set()
    alike: dict[str, Sample] = {}
    """Sincere comments, for each kind of marked comment that there is."""
    as_long: dict[str, Sample] = {}
    """Those that share only a source and a length with one, for where `alike` falls short."""
    parents: dict[str, str | None] = {}

    @classmethod
    def start(cls, wanted: SelectionSettings) -> Self:
        return cls(wanted, Sample(wanted.marked), Sample(wanted.held_out_unmarked))

    def run(self, read: Reader, save: Callable[[bool], None] = lambda step_ended: None) -> Selected:
        """Go on from where it stands. `save` is called whenever this choice is fit to save."""
        steps = [
            (Step.MARKED, self._see_marked, self._plan_sincere),
            (Step.SINCERE, self._see_unmarked, self._plan_parents),
            (Step.PARENTS, self._see_parent, lambda: None),
        ]
        for step, see, finish in steps[self.steps_done :]:
            needed = step != Step.PARENTS or self.parents
            for candidate in read(step, self.after) if needed else ():
                see(candidate)
                self.after = candidate.number
                save(False)
            finish()
            self.steps_done, self.after = self.steps_done + 1, -1
            save(True)
        training, held_out = self._labelled()
        self._tell(training, held_out)
        return Selected(self._examples(training), self._examples(held_out))

    def _see_marked(self, candidate: Candidate) -> None:
        body = candidate.comment.body
        may_be_marked = "/" in body or "\\" in body
        marked = bool(may_be_marked and (cleaned := clean(body)).marker and cleaned.text)
        self.markers_seen += marked
        if candidate.answer is not None:
            self.answered.append(candidate)
        elif marked:
            self.marked.add(candidate.rank(self.wanted.seed), candidate)

    def _plan_sincere(self) -> None:
        marked = self.marked.kept()
        share = min(self.wanted.held_out_share, MOST_MARKED_HELD_OUT / max(1, len(marked)))
        self.split = Split.of([candidate.comment for candidate in marked], share)
        self.marking_authors = {key for c in marked if (key := c.comment.author_key)}
        taught = [c for c in marked if not self.split.holds_out(c.comment)]
        each = max(1, min(self.wanted.most_sincere_each, _ENOUGH_SINCERE // max(1, len(taught))))
        kinds = [_kinds(candidate, _MARKER_LENGTH) for candidate in taught]
        self.alike = {k: Sample(each * n) for k, n in Counter(k for k, _ in kinds).items()}
        self.as_long = {k: Sample(each * n) for k, n in Counter(k for _, k in kinds).items()}

    def _see_unmarked(self, candidate: Candidate) -> None:
        self.comments_seen += 1
        comment, rank = candidate.comment, candidate.rank(self.wanted.seed)
        if self.split.holds_out(comment):
            samples = [self.unmarked_held_out]
        else:
            kind, length = _kinds(candidate)
            samples = [s for s in (self.alike.get(kind), self.as_long.get(length)) if s]
            # A missing marker says most from an author who uses one, so the others rank after.
            if comment.author_key not in self.marking_authors:
                rank += RANKS
        keeping = [sample for sample in samples if sample.would_keep(rank)]
        if keeping and _is_plain(candidate):
            for sample in keeping:
                sample.add(rank, candidate)

    def _plan_parents(self) -> None:
        ids = (c.comment.parent_id for part in self._labelled() for c, _ in part)
        self.parents = {name: None for name in ids if name and not name.startswith("t3_")}

    def _see_parent(self, candidate: Candidate) -> None:
        comment = candidate.comment
        for name in spellings(comment.id) if comment.id else ():
            if name in self.parents:
                self.parents[name] = comment.body[:MAX_PARENT_TEXT]

    def _labelled(self) -> tuple[list[tuple[Candidate, bool]], list[tuple[Candidate, bool]]]:
        training = [(candidate, bool(candidate.answer)) for candidate in self.answered]
        held_out = [(candidate, False) for candidate in self.unmarked_held_out.kept()]
        for candidate in self.marked.kept():
            side = held_out if self.split.holds_out(candidate.comment) else training
            side.append((candidate, True))
        threads = {self.split.thread(candidate.comment) for candidate, _ in held_out}
        training += [(candidate, False) for candidate in self._sincere(threads)]
        return training, held_out

    def _sincere(self, held_out_threads: set[str]) -> Iterator[Candidate]:
        """A thread with no marker may span the cut, and is then left out of training."""
        room = {length: sample.size for length, sample in self.as_long.items()}
        taken = set()
        for sample in (*self.alike.values(), *self.as_long.values()):
            for candidate in sample.kept():
                _, length = _kinds(candidate)
                spans_the_cut = self.split.thread(candidate.comment) in held_out_threads
                if room[length] and not spans_the_cut and candidate.number not in taken:
                    room[length] -= 1
                    taken.add(candidate.number)
                    yield candidate

    def _examples(self, labelled: Sequence[tuple[Candidate, bool]]) -> list[Example]:
        examples = []
        for candidate, label in sorted(labelled, key=lambda pair: pair[0].number):
            comment = candidate.comment
            utterance = to_utterance(comment, self.parents.get(comment.parent_id or ""))
            examples.append(Example(utterance, label, comment.created_utc))
        return examples

    def _tell(
        self, training: list[tuple[Candidate, bool]], held_out: list[tuple[Candidate, bool]]
    ) -> None:
        said = [f"Of {self.comments_seen:,} comments, {self.markers_seen:,} have a marker."]
        if self.markers_seen > self.wanted.marked + len(self.answered):
            said.append(f"We keep {self.wanted.marked:,} of those, at random.")
        if training:
            sincere = [c for c, label in training if not label and c.answer is None]
            theirs = sum(c.comment.author_key in self.marking_authors for c in sincere)
            said.append(f"Chose {len(sincere):,} unmarked comments that are like them.")
            if theirs < len(sincere):
                said.append(
                    f"Only {theirs:,} could be by authors who use a marker. The others are more "
                    "likely to hold unmarked sarcasm."
                )
        if held_out and not self.split.everything:
            marked = sum(label for _, label in held_out)
            how = "as whole threads" if self.split.by_thread else "singly, as threads are too few"
            said.append(f"Held out {marked:,} marked and {len(held_out) - marked:,} others, {how}.")
        log.info("%s", " ".join(said))


def _kinds(candidate: Candidate, marker_length: int = 0) -> tuple[str, str]:
    """What must not give the label away: all of it, and then only the source and the length."""
    comment = candidate.comment
    half_octaves = int(2 * math.log2(len(comment.body) - marker_length + 16))
    length = f"{candidate.source} {half_octaves}"
    week = (comment.created_utc or 0) // _SECONDS_A_WEEK
    is_reply = comment.parent_id != comment.link_id
    return f"{length} {week} {is_reply} {not comment.author} {comment.subreddit_key}", length


def _is_plain(candidate: Candidate) -> bool:
    comment = candidate.comment
    if candidate.answer is not None or comment.marker_cut:
        return False
    return not hints_at_tone(comment.body) and bool(clean(comment.body).text)

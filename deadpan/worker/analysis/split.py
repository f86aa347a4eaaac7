"""`summary --split`: each subreddit's rates before and after a day, and their differences."""

from typing import Any, NamedTuple

from deadpan.model.evaluation.intervals import ConfidenceInterval, difference
from deadpan.worker.analysis.totals import Group, Scoring, Summary
from deadpan.worker.files.writer import Layout, Record

FIGURES = {
    "sarcasm_rate": "Sarcastic, estimated",
    "hostility_rate": "Hostile, estimated",
    "flag_rate": "Flagged",
    "marker_rate": "Marked with /s",
}
_SIDES = ("before", "after")
_ENDINGS = (*_SIDES, "change", "change_low", "change_high")
SPLIT_LAYOUT = Layout(
    {"subreddit": str, "comments_before": int, "comments_after": int}
    | {f"{figure}_{ending}": float for figure in FIGURES for ending in _ENDINGS}
    | {"corrected": bool, "hostility_corrected": bool}
)


class RateChange(NamedTuple):
    before: ConfidenceInterval | None
    after: ConfidenceInterval | None
    difference: ConfidenceInterval | None = None
    """None if a side has no figure, or if the two sides were not scored alike."""
    corrected: bool = False


class BeforeAndAfter(NamedTuple):
    subreddit: str | None
    comments_before: int
    comments_after: int
    changes: dict[str, RateChange]

    @property
    def comments(self) -> int:
        return self.comments_before + self.comments_after

    def as_record(self) -> Record:
        """Return a row of `SPLIT_LAYOUT`."""
        values: list[Any] = [self.subreddit, self.comments_before, self.comments_after]
        for before, after, change, _ in self.changes.values():
            values += [before and before.value, after and after.value, *(change or [None] * 3)]
        values += [self.changes[name].corrected for name in ("sarcasm_rate", "hostility_rate")]
        return dict(zip(SPLIT_LAYOUT.types, values, strict=True))


def what_decides(figure: str, scoring: Scoring) -> object:
    """Return the part of the scoring that this figure depends on."""
    if figure == "marker_rate":
        return None
    return scoring if figure == "flag_rate" else scoring.model


def compare_sides(summary: Summary, *, together: bool) -> list[BeforeAndAfter]:
    """Compare before with after. The estimates are corrected only if both sides can be."""

    def by_place(*, corrected: bool) -> dict[tuple[str | None, str | None], Group]:
        groups = summary.groups(by_subreddit=not together, corrected=corrected)
        return {(group.subreddit, group.period): group for group in groups if group.period}

    def scorings(subreddit: str | None, side: str) -> set[Scoring]:
        if not together:
            return summary.scorings.get((subreddit, side), set())
        return set().union(*(used for (_, at), used in summary.scorings.items() if at == side))

    best, uncorrected = by_place(corrected=True), by_place(corrected=False)

    def change(subreddit: str | None, figure: str) -> RateChange:
        sides = [best.get((subreddit, side)) for side in _SIDES]
        is_corrected = all(group and group.correction(figure) == "corrected" for group in sides)
        if not is_corrected:
            sides = [uncorrected.get((subreddit, side)) for side in _SIDES]
        before, after = (group.interval(figure) if group else None for group in sides)
        old, new = ({what_decides(figure, s) for s in scorings(subreddit, at)} for at in _SIDES)
        if before and after and (is_corrected or old == new):
            return RateChange(before, after, difference(before, after), is_corrected)
        return RateChange(before, after)

    rows = []
    for subreddit in dict.fromkeys(subreddit for subreddit, _ in best):
        sides = (best.get((subreddit, side)) for side in _SIDES)
        before, after = (group.comments if group else 0 for group in sides)
        changes = {figure: change(subreddit, figure) for figure in FIGURES}
        rows.append(BeforeAndAfter(subreddit, before, after, changes))
    return rows

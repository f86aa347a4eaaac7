"""The counts behind `summary`, from the store or from a file."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from deadpan.errors import BadComment, UserError
from deadpan.features.text.cleaning import clean
from deadpan.messages.columns import Columns
from deadpan.messages.comment import Comment
from deadpan.messages.labels import parse_hostile, parse_label, parse_yes_or_no
from deadpan.messages.parsing import LABEL_FIELDS
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.worker.analysis.periods import Period, Split
from deadpan.worker.analysis.rates import FEWEST_SAMPLED, Sums
from deadpan.worker.analysis.scored_file import OpenFile, ScoredRow, open_file
from deadpan.worker.analysis.totals import Counted, Scoring, Summary, Totals
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import Parsed, parse_truth
from deadpan.worker.files.rows import Row
from deadpan.worker.filters import Filters
from deadpan.worker.store.schema import open_store
from deadpan.worker.store.statistics import daily_totals

log = logging.getLogger(__name__)
_Truth = Callable[[Row], tuple[bool | None, bool | None]]
"""Whether a row of the random sample is sarcastic, and whether it is hostile."""
_UNCORRECTED = (
    "The estimates come from the model's probabilities, and their intervals leave out "
    "how far off those may be for your comments."
)
_CORRECTED = (
    f"Where a group has {FEWEST_SAMPLED} or more comments of the random sample, the part of it "
    "that the sample covers is corrected. A wholly corrected interval holds even if the model is "
    "off. The rest comes from the model's probabilities alone, which may be off for your comments."
)


class SummaryReport(NamedTuple):
    summary: Summary
    source: str
    notes: list[str]
    """These tell the reader how the comments were counted."""

    @property
    def caveat(self) -> str:
        estimate = _CORRECTED if self.summary.sampled >= FEWEST_SAMPLED else _UNCORRECTED
        return f"{estimate} A flag rate is lower: most sarcasm goes unflagged."


def summarize_store(settings: Settings, filters: Filters, period: Period | Split) -> SummaryReport:
    with open_store(settings) as database:
        summary = Summary(map(_from_store, daily_totals(database, filters)), period)
    notes = _on_scoring(summary)
    if summary.sampled:
        notes.append(f"The sample's {summary.sampled:,} grades are model-labelled.")
    return SummaryReport(summary, "the stored comments", notes)


def _from_store(row: Any) -> Counted:
    subreddit, day, thread, model, threshold, *sums = row
    totals = Totals._make([*sums[:5], Sums._make(sums[5:11]), Sums._make(sums[11:])])
    return Counted(subreddit, day, thread, totals, Scoring(model, threshold))


def summarize_file(
    path: Path,
    columns: Columns,
    filters: Filters,
    period: Period | Split,
    settings: Settings,
    policies: Policies,
    *,
    rescore: bool,
    random_labels: bool,
) -> SummaryReport:
    """A file that `score --out` wrote keeps its scores, unless we are told to `rescore`."""
    left_out: Counter[str] = Counter()
    truth = partial(_truth_in_sample, random_labels=random_labels)
    with open_file(path, columns, filters, needs_dates=False) as opened:
        if not rescore and (first := opened.peek()) and "sarcasm_score" in _fields(first):
            notes = ["The scores are the file's own."]
            counted = _from_columns(opened, truth, left_out)
        else:
            results = chain.from_iterable(opened.score(settings, policies))
            notes, counted = [], _from_verdicts(opened, results, truth, left_out)
        summary = Summary(counted, period)
    notes += _on_scoring(summary)
    if summary.sampled:
        kind = "the file's own labels" if random_labels else "model-labelled grades"
        notes.append(f"The sample is {summary.sampled:,} rows, with {kind}.")
    if left_out:
        notes.append(f"Rows left out: {', '.join(f'{n:,} {why}' for why, n in left_out.items())}.")
    return SummaryReport(summary, opened.file.name, notes)


def _on_scoring(summary: Summary) -> list[str]:
    scorings = {scoring for used in summary.scorings.values() for scoring in used}
    notes = []
    for model in sorted({scoring.model for scoring in scorings if scoring.model}):
        used = sorted(s.threshold for s in scorings if s.model == model and s.threshold is not None)
        how = "thresholds that the file doesn't give"
        if used[1:]:
            how = f"thresholds from {used[0]} to {used[-1]}"
        elif used:
            how = f"the threshold {used[0]}"
        notes.append(f"Scored by {model}, and flagged at {how}.")
    if len(notes) > 1:
        notes.append("Different models' scores and flags can't be compared with each other.")
    elif len(scorings) > 1:
        notes.append("Flag rates at different thresholds can't be compared with each other.")
    return notes


def _from_verdicts(
    opened: OpenFile, results: Iterable[ScoredRow], truth: _Truth, left_out: Counter[str]
) -> Iterator[Counted]:
    for result in results:
        row, comment, verdict, note = result
        if verdict and isinstance(comment, Comment) and result.state == "scored":
            sarcastic, hostile = truth(row)
            said = verdict.score, verdict.probability, verdict.marker, verdict.flagged
            totals = Totals.of(*said, sarcastic, verdict.hostility, hostile)
            yield _counted(row, comment, totals, Scoring(verdict.model, verdict.threshold))
            continue
        left_out[result.state] += 1
        if not verdict:
            log.warning("Rejected %s: %s.", opened.checker.where(row), note)


def _from_columns(opened: OpenFile, truth: _Truth, left_out: Counter[str]) -> Iterator[Counted]:
    for parsed in opened.rows:
        if parsed.comment is None:
            continue
        fields = _fields(parsed)
        if isinstance(parsed.comment, BadComment) or fields.get("sarcasm_score") in (None, ""):
            left_out["with no score"] += 1
            continue
        try:
            score = _fraction(fields["sarcasm_score"])
            probability, hostility = (
                None if fields.get(name) in (None, "") else _fraction(fields[name])
                for name in ("sarcasm_probability", "hostility_probability")
            )
            flagged = parse_yes_or_no(fields.get("sarcasm_flagged"), "sarcasm_flagged")
        except (ValueError, BadComment) as cause:
            raise UserError(
                f"{opened.checker.where(parsed.row)}: {cause}. Give --model to score it again."
            ) from cause
        marker, (sarcastic, hostile) = clean(parsed.comment.body).marker, truth(parsed.row)
        totals = Totals.of(score, probability, marker, flagged, sarcastic, hostility, hostile)
        model = str(fields.get("sarcasm_model") or "")
        yield _counted(parsed.row, parsed.comment, totals, Scoring(model))


def _truth_in_sample(row: Row, *, random_labels: bool) -> tuple[bool | None, bool | None]:
    """People's labels and a model's grades are never mixed: the sample has one or the other."""
    try:
        fields = row.parse()
        if random_labels:
            sarcastic = parse_label(fields) if fields.keys() & LABEL_FIELDS else parse_truth(fields)
        elif parse_yes_or_no(fields.get("grade_sampled") or False, "grade_sampled"):
            sarcastic = parse_truth({"grade": fields.get("grade")})
        else:
            return None, None
        return sarcastic, parse_hostile(fields)
    except BadComment as cause:
        raise UserError(f"Can't use the sample, as on line {row.line}, {cause}.") from cause


def _fraction(written: object) -> float:
    number = float(str(written).replace(",", "."))
    if not 0 <= number <= 1:
        raise ValueError(f"{number} is not from 0 to 1")
    return number


def _fields(parsed: Parsed) -> dict[str, Any]:
    try:
        return parsed.row.parse()
    except BadComment:
        return {}


def _counted(row: Row, comment: Comment, totals: Totals, scoring: Scoring) -> Counted:
    """A comment that names no thread counts as a thread by itself."""
    day = None if comment.created_utc is None else comment.created_utc // SECONDS_A_DAY
    thread = comment.link_id or comment.id or str(row.line)
    return Counted(comment.subreddit_key, day, thread, totals, scoring)

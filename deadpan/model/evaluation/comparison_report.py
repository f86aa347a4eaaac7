"""A comparison in words, tables and a plot."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from deadpan.model.evaluation.comparison import (
    FLAG_RATES,
    RESAMPLES,
    Comparison,
    Difference,
    ModelFigures,
)
from deadpan.model.evaluation.figures import Curve
from deadpan.model.evaluation.hostility import HOSTILITY_NAMES
from deadpan.model.evaluation.page import WEIGHTED, Part, Report, Table

_NAMES = {"auc": "AUC", "average_precision": "Average precision"} | {
    name: f"Recall, flagging {rate:.1%} of sincere rows" for name, rate in FLAG_RATES.items()
}
_CHARACTERS_SHOWN = 200


def comparison_report(comparison: Comparison, curves: Sequence[Curve]) -> Report:
    """The report's title is the conclusion."""
    first, second = (model.id for model in comparison.models)
    title = f"{second} is {comparison.conclusion} than {first} on these rows."
    if comparison.conclusion == "can't tell":
        title = f"Can't tell whether {second} is better than {first} on these rows."
    method = [
        f"Both models scored the same {comparison.rows:,} rows, of which "
        f"{comparison.sarcastic:,} are sarcastic.",
        *([WEIGHTED] if comparison.weighted else []),
        *comparison.notes,
        f"Brackets hold 95% intervals, from {RESAMPLES:,} paired resamples of the rows.",
    ]
    sections: dict[str, list[Part]] = {
        "What decided it": [_grounds(comparison)],
        "Method": [" ".join(method)],
        "Figures": [_figure_table(comparison)],
        "Plot": [{"Recall against false flags": partial(_curves, comparison, curves)}],
        "Flagged by only one": [_disagreement_table(comparison)],
    }
    return Report(title, sections)


def _grounds(comparison: Comparison) -> str:
    """State the two differences that decide the conclusion, and the rule."""
    if not comparison.fair:
        return (
            "A model was trained on these rows, so its figures here say nothing of new comments. "
            "Compare the two on a file that neither was trained on."
        )
    auc, recall = (_gap(comparison.differences[name]) for name in ("auc", "recall_at_1pct"))
    return (
        f"The AUC changes by {auc}, and the recall when flagging 1% of sincere rows by {recall}. "
        "The second model is better if the first interval lies above 0, the other doesn't lie "
        "below, and it beats chance. It is worse if one lies below 0 and neither above."
    )


def _gap(gap: Difference, between: str = " ") -> str:
    return f"{gap.value:+.3f}{between}[{gap.low:+.3f}, {gap.high:+.3f}]"


def _figure_table(comparison: Comparison) -> Table:
    first, second = comparison.models
    rows = [["", first.id, second.id, "Difference"]]
    for name, gap in comparison.differences.items():
        values = (f"{model.figures[name]:.3f}" for model in (first, second))
        rows.append([_NAMES[name], *values, _gap(gap, "\n")])
    for name, title in HOSTILITY_NAMES.items() if first.hostility or second.hostility else ():
        values = (f"{m.hostility[name]:.3f}" if m.hostility else "none" for m in (first, second))
        change = comparison.hostility_differences.get(name)
        rows.append([title, *values, _gap(change, "\n") if change else ""])
    ones, others = (_at_its_threshold(m, comparison.naming_a_group) for m in (first, second))
    return rows + [[name, ones[name], others[name], ""] for name in ones]


def _disagreement_table(comparison: Comparison) -> Part:
    rows = [["Comment", "Sarcastic", *(model.id for model in comparison.models)]]
    for found in comparison.disagreements:
        text = found.text[:_CHARACTERS_SHOWN] + ("…" if found.text[_CHARACTERS_SHOWN:] else "")
        scores = [f"{score:.3f}" for score in found.scores]
        scores[found.flagged_by] += ", flagged"
        rows.append([" ".join(text.split()), "yes" if found.sarcastic else "no", *scores])
    return rows if comparison.disagreements else "They flag the same rows."


def _at_its_threshold(model: ModelFigures, naming_a_group: int) -> dict[str, str]:
    precision, naming = model.flag_precision, model.flagged_naming_a_group
    naming_flagged = "" if naming is None else f"{naming:.2%}"
    right = f"{model.right_flags:,} of {model.flags:,} rows"
    return {
        "Threshold": f"{model.threshold:g}",
        "Flags that are right": "none" if precision is None else f"{precision:.1%}\n{right}",
        "Flagged, of sarcastic rows": f"{model.flag_recall:.1%}",
        "Flagged, of sincere rows": f"{model.flag_false_positive_rate:.2%}",
        f"Flagged, of {naming_a_group:,} that name a group": naming_flagged,
        "Flagged, of invented ones that do": f"{model.flagged_invented_about_groups:.2%}",
        "Comments a second": f"{model.comments_a_second:,}",
    }


def _curves(comparison: Comparison, curves: Sequence[Curve], axes: Any) -> None:
    for model, curve in zip(comparison.models, curves, strict=True):
        axes.plot(*curve.rates, label=model.id)
    axes.set(xscale="log", xlim=(0.001, 1), xlabel="Share of sincere rows flagged", ylabel="Recall")
    axes.legend(frameon=False, loc="upper left")

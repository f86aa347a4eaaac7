"""An evaluation in words, tables and plots."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.model.evaluation.figures import (
    PREVALENCES,
    RESAMPLES,
    Curve,
    balanced,
    reliability,
    score_levels,
)
from deadpan.model.evaluation.hostility import HOSTILITY_NAMES
from deadpan.model.evaluation.page import BLUE, GREY, ORANGE, WEIGHTED, Part, Plot, Report, Table
from deadpan.model.evaluation.protocol import Evaluation

_NAMES = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "Average precision",
    "recall_at_1pct_fpr": "Recall at 1% false positives",
    "calibration_error": "Calibration error",
    "flag_precision": "Flags: precision",
    "flag_recall": "Flags: recall",
    "flag_false_positive_rate": "Flags: false positive rate",
    "flag_precision_at_2pct": "Flags: precision if 2% are sarcastic",
    "flag_precision_at_25pct": "Flags: precision if 25% are sarcastic",
}
_COMPARED = ("accuracy", "auc", "recall_at_1pct_fpr")
_VARIANTS = {
    "no_history": "No history",
    "thinned_history": "History thinned to 2% sarcastic",
    "seen_authors": "Authors in the history",
    "unseen_authors": "Other rows",
}
_MOST_POINTS = 1500
_FEWEST_POINTS = 10


def evaluation_report(evaluation: Evaluation, protocol: dict[str, Any]) -> Report:
    first, *others = _protocol_lines(protocol)
    sections: dict[str, list[Part]] = {
        "Protocol": [first, " ".join(others)],
        "Figures": [_figure_table(evaluation.figures)],
    }
    if protocol["history"]:
        sections["What the history adds"] = [_variant_table(evaluation.figures)]
    sections["Plots"] = [_plots(evaluation)]
    return Report(f"{protocol['model']} on {protocol['file']}", sections)


def _protocol_lines(protocol: dict[str, Any]) -> list[str]:
    history = "There is no history."
    if protocol["history"]:
        history = (
            f"First, {protocol['history_rows']:,} rows of {protocol['history']} filled the "
            "documents, their labels counting as /s markers."
        )
    unsure = ""
    if protocol["unsure_rows"]:
        unsure = (
            f" That and the figures for sarcasm leave out the {protocol['unsure_rows']:,} that are "
            "graded 2 or have no weight."
        )
    return [
        f"{protocol['model']} scored {protocol['rows']:,} rows of {protocol['file']}, of which "
        f"{100 * protocol['sarcastic_share']:.3g}% are sarcastic.{unsure}",
        *([WEIGHTED] if protocol["weighted"] else []),
        history,
        "Rows were scored in file order. Each saw the text of those before it, and no test label.",
        f"Accuracy and F1 split scores at 0.5; flags split them at {protocol['threshold']}.",
        f"Brackets hold 95% bootstrap intervals, from {RESAMPLES} resamples of the rows. Those "
        "that rest on few rows are widened to binomial ones.",
    ]


def _figure_table(figures: dict[str, Any]) -> Table:
    right, flags, sarcastic = (figures[name] for name in ("right_flags", "flags", "sarcastic"))
    sincere = figures["rows"] - sarcastic
    counts = {
        "flag_precision": f"\n({right:,} of {flags:,} flagged rows)",
        "flag_recall": f"\n({right:,} of {sarcastic:,} sarcastic rows)",
        "flag_false_positive_rate": f"\n({flags - right:,} of {sincere:,} sincere rows)",
    }
    rows = [
        [title, _with_interval(figures, name) + counts.get(name, "")]
        for name, title in _NAMES.items()
    ]
    if hostility := figures["hostility"]:
        rows.append(["Hostile rows", f"{hostility['hostile']:,} of {hostility['rows']:,}"])
        rows += [
            [title, _with_interval(hostility, name)] for name, title in HOSTILITY_NAMES.items()
        ]
    return [["Figure", "Value"], *rows]


def _variant_table(figures: dict[str, Any]) -> Table:
    variants = {title: figures[name] for name, title in _VARIANTS.items()}
    rows = [
        [title, f"{found['rows']:,}", *(_with_interval(found, name) for name in _COMPARED)]
        for title, found in ({"With history": figures} | variants).items()
    ]
    return [["", "Rows", *(_NAMES[name] for name in _COMPARED)], *rows]


def _with_interval(figures: dict[str, Any], name: str) -> str:
    if figures.get(name) is None:
        return "none"
    interval = figures["intervals"].get(name)
    return f"{figures[name]:.3f}" + (" [{:.3f}, {:.3f}]".format(*interval) if interval else "")


def _plots(evaluation: Evaluation) -> dict[str, Plot]:
    """A plot that the rows can't support is left out."""
    plots: dict[str, Callable[..., None]] = {}
    if evaluation.labels.any() and not evaluation.labels.all():
        plots |= {"ROC": _roc, "Precision and recall": _precision, "Reliability": _reliability}
    plots["Confusion at 0.5"] = _confusion
    if evaluation.hostility:
        plots["Hostility: reliability"] = _hostility
    if len(np.unique(evaluation.run.user_vectors, axis=0)) > _FEWEST_POINTS:
        plots["User vectors (t-SNE)"] = _users
    return {title: partial(plot, evaluation=evaluation) for title, plot in plots.items()}


def _curve(evaluation: Evaluation) -> Curve:
    return Curve.of(evaluation.labels, score_levels(evaluation.run.scores), evaluation.weights)


def _roc(axes: Any, evaluation: Evaluation) -> None:
    figures = evaluation.figures
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="Chance")
    axes.plot(*_curve(evaluation).rates, color=BLUE, label=f"AUC {figures['auc']:.3f}")
    point = figures["flag_false_positive_rate"], figures["flag_recall"]
    axes.plot(*point, "o", color=ORANGE, label="The flag threshold")
    axes.set(xlabel="False positive rate", ylabel="Recall")
    axes.legend(frameon=False, loc="lower right")


def _precision(axes: Any, evaluation: Evaluation) -> None:
    false_rates, recalls = (rates[1:] for rates in _curve(evaluation).rates)
    shares = (evaluation.sarcastic_share, *reversed(PREVALENCES))
    for share, colour in zip(shares, (GREY, BLUE, ORANGE), strict=True):
        right = recalls * share
        precisions = right / (right + false_rates * (1 - share))
        axes.plot(recalls, precisions, color=colour, label=f"{100 * share:.2g}% sarcastic")
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.45, 1))


def _reliability(axes: Any, evaluation: Evaluation) -> None:
    weights = balanced(evaluation.labels, evaluation.weights)
    _against_the_diagonal(axes, *reliability(evaluation.labels, evaluation.run.scores, weights)[:2])
    axes.set(xlabel="Mean score in the bin", ylabel="Share sarcastic, classes weighted equally")


def _hostility(axes: Any, evaluation: Evaluation) -> None:
    if evaluation.hostility:
        _against_the_diagonal(axes, *reliability(*evaluation.hostility)[:2])
    axes.set(xlabel="Mean probability in the bin", ylabel="Share hostile")


def _against_the_diagonal(axes: Any, predicted: Floats, observed: Floats) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(predicted, observed, "o-", color=BLUE)


def _confusion(axes: Any, evaluation: Evaluation) -> None:
    """The shares go by the weights, as the accuracy does."""
    cells = 2 * evaluation.labels + (evaluation.run.scores >= 0.5)
    counts = np.bincount(cells, minlength=4).reshape(2, 2)
    shares = np.bincount(cells, evaluation.weights / evaluation.weights.sum(), 4).reshape(2, 2)
    axes.imshow(shares, cmap="Blues", vmin=0)
    for (truth, said), share in np.ndenumerate(shares):
        colour = "white" if share > shares.max() / 2 else "black"
        words = f"{share:.1%}" + ("" if evaluation.is_weighted else f"\n({counts[truth, said]:,}")
        axes.text(said, truth, words, ha="center", va="center", color=colour, size=14)
    axes.set_xticks([0, 1], ["Sincere", "Sarcastic"])
    axes.set_yticks([0, 1], ["Sincere", "Sarcastic"], rotation=90, va="center")
    axes.set(xlabel="Predicted", ylabel="Labelled")


def _users(axes: Any, evaluation: Evaluation) -> None:
    from sklearn.manifold import TSNE

    vectors = evaluation.run.user_vectors
    _, rows = np.unique(vectors, axis=0, return_index=True)
    rows = np.random.default_rng(0).permutation(rows[vectors[rows].any(axis=1)])[:_MOST_POINTS]
    tsne = TSNE(perplexity=min(30, len(rows) // 3), init="random", random_state=0)
    points = tsne.fit_transform(vectors[rows].astype(np.float32))
    for label, name, colour in ((False, "sincere", BLUE), (True, "sarcastic", ORANGE)):
        across, up = points[evaluation.labels[rows] == label].T
        axes.scatter(across, up, s=7, alpha=0.6, lw=0, color=colour, label=f"Next comment {name}")
    axes.set_axis_off()
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0), markerscale=2)

"""The report's plots, each as an SVG drawing."""

import io
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import confusion_matrix, roc_curve

from deadpan.features.arrays import Floats
from deadpan.model.evaluation.figures import PREVALENCES, reliability
from deadpan.model.evaluation.protocol import Evaluation

_BLUE, _ORANGE, _GREY = "#2563a8", "#d9731a", "#8a8a8a"
_MOST_POINTS = 1500
_FEWEST_POINTS = 10


def draw_plots(evaluation: Evaluation) -> dict[str, bytes]:
    """By title. Those that the data can't support are left out."""
    plots: dict[str, Callable[[Axes, Evaluation], None]] = {}
    if evaluation.labels.any() and not evaluation.labels.all():
        plots |= {"ROC": _roc, "Precision and recall": _precision, "Reliability": _reliability}
    plots["Confusion at 0.5"] = _confusion
    if len(np.unique(evaluation.run.user_vectors, axis=0)) > _FEWEST_POINTS:
        plots["User vectors (t-SNE)"] = _users
    drawings = {}
    for title, plot in plots.items():
        figure = Figure(figsize=(3.8, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        plot(axes, evaluation)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        drawings[title] = svg.getvalue()
    return drawings


def _rates(evaluation: Evaluation) -> tuple[Floats, Floats]:
    """The false positive rates and the recalls, as the threshold falls."""
    curve = roc_curve(evaluation.labels, evaluation.run.scores, sample_weight=evaluation.weights)
    return curve[0], curve[1]


def _roc(axes: Axes, evaluation: Evaluation) -> None:
    false_rates, recalls = _rates(evaluation)
    figures = evaluation.figures
    axes.plot([0, 1], [0, 1], ":", color=_GREY, label="Chance")
    axes.plot(false_rates, recalls, color=_BLUE, label=f"AUC {figures['auc']:.3f}")
    point = figures["flag_false_positive_rate"], figures["flag_recall"]
    axes.plot(*point, "o", color=_ORANGE, label="The flag threshold")
    axes.set(xlabel="False positive rate", ylabel="Recall")
    axes.legend(frameon=False, loc="lower right")


def _precision(axes: Axes, evaluation: Evaluation) -> None:
    false_rates, recalls = (rates[1:] for rates in _rates(evaluation))
    shares = (evaluation.sarcastic_share, *reversed(PREVALENCES))
    for share, colour in zip(shares, (_GREY, _BLUE, _ORANGE), strict=True):
        right = recalls * share
        precisions = right / (right + false_rates * (1 - share))
        axes.plot(recalls, precisions, color=colour, label=f"{100 * share:.2g}% sarcastic")
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.45, 1))


def _reliability(axes: Axes, evaluation: Evaluation) -> None:
    predicted, observed, _ = reliability(
        evaluation.labels, evaluation.run.scores, evaluation.weights
    )
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.plot(predicted, observed, "o-", color=_BLUE)
    axes.set(xlabel="Mean score in the bin", ylabel="Share sarcastic, classes weighted equally")


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    counts = confusion_matrix(evaluation.labels, evaluation.run.scores >= 0.5, labels=[False, True])
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (truth, said), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max() / 2 else "black"
        axes.text(said, truth, f"{count:,}", ha="center", va="center", color=colour, size=14)
    axes.set_xticks([0, 1], ["Sincere", "Sarcastic"])
    axes.set_yticks([0, 1], ["Sincere", "Sarcastic"], rotation=90, va="center")
    axes.set(xlabel="Predicted", ylabel="Labelled")


def _users(axes: Axes, evaluation: Evaluation) -> None:
    vectors = evaluation.run.user_vectors
    _, rows = np.unique(vectors, axis=0, return_index=True)
    rows = np.random.default_rng(0).permutation(rows[vectors[rows].any(axis=1)])[:_MOST_POINTS]
    tsne = TSNE(perplexity=min(30, len(rows) // 3), init="random", random_state=0)
    points = tsne.fit_transform(vectors[rows].astype(np.float32))
    for label, name, colour in ((False, "sincere", _BLUE), (True, "sarcastic", _ORANGE)):
        own = points[evaluation.labels[rows] == label]
        axes.scatter(
            own[:, 0], own[:, 1], s=7, alpha=0.6, lw=0, color=colour, label=f"Next comment {name}"
        )
    axes.set_axis_off()
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0), markerscale=2)

"""An evaluation in words and rows, for the terminal and for the report."""

from typing import Any

from deadpan.model.evaluation.figures import RESAMPLES

FIGURE_NAMES = {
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
COMPARED = ("accuracy", "auc", "recall_at_1pct_fpr")
_VARIANTS = {
    "no_history": "No history",
    "thinned_history": "History thinned to 2% sarcastic",
    "seen_authors": "Authors in the history",
    "unseen_authors": "Other rows",
}


def protocol_lines(protocol: dict[str, Any]) -> list[str]:
    history = "There is no history."
    if protocol["history"]:
        history = (
            f"First, {protocol['history_rows']:,} rows of {protocol['history']} filled the "
            "documents, their labels counting as /s markers."
        )
    unsure = ""
    if protocol["unsure_rows"]:
        unsure = f" That and all figures leave out the {protocol['unsure_rows']:,} graded 2."
    return [
        f"{protocol['model']} scored {protocol['rows']:,} rows of {protocol['file']}, of which "
        f"{100 * protocol['sarcastic_share']:.3g}% are sarcastic.{unsure}",
        history,
        "Rows were scored in file order. Each saw the text of those before it, and no test label.",
        f"Accuracy and F1 split scores at 0.5; flags split them at {protocol['threshold']}.",
        f"Brackets hold 95% bootstrap intervals, from {RESAMPLES} resamples of the rows.",
    ]


def figure_rows(figures: dict[str, Any]) -> list[list[str]]:
    return [[title, _with_interval(figures, name)] for name, title in FIGURE_NAMES.items()]


def variant_rows(figures: dict[str, Any]) -> list[list[str]]:
    """A name, a count of rows and the `COMPARED` figures for each. Empty without a history."""
    variants = {title: figures[name] for name, title in _VARIANTS.items() if name in figures}
    return [
        [title, f"{found['rows']:,}", *(_with_interval(found, name) for name in COMPARED)]
        for title, found in ({"With history": figures} | variants if variants else {}).items()
    ]


def _with_interval(figures: dict[str, Any], name: str) -> str:
    if figures.get(name) is None:
        return "none"
    interval = figures["intervals"][name]
    return f"{figures[name]:.3f}" + (" [{:.3f}, {:.3f}]".format(*interval) if interval else "")

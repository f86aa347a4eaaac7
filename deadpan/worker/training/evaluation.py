"""`evaluate` and `compare`: reading the labelled file and its history, and measuring models."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from deadpan.messages.columns import Columns
from deadpan.model.bundle import load_bundle
from deadpan.model.evaluation.comparison import Comparison, compare_models
from deadpan.model.evaluation.comparison_report import comparison_report
from deadpan.model.evaluation.page import Report
from deadpan.model.evaluation.protocol import evaluate_bundle
from deadpan.model.evaluation.report import evaluation_report
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.config.detector import load_scorer
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import read_examples, read_history
from deadpan.worker.filters import Filters
from deadpan.worker.training import datasets


def evaluate_file(
    file: Path, history: Path | None, columns: Columns, settings: Settings
) -> tuple[dict[str, Any], Report]:
    """Return the figures for a program, and a report for a person."""
    threads = Threads()
    earlier = _read_history(history, threads, columns)
    examples = read_examples(file, threads, columns)
    scorer = load_scorer(settings)
    evaluation = evaluate_bundle(scorer, examples, earlier if history else None)
    protocol = {
        "model": scorer.id,
        "threshold": scorer.threshold,
        "file": file.name,
        "rows": len(examples),
        "sarcastic_share": round(evaluation.sarcastic_share, 4),
        "unsure_rows": len(examples) - len(evaluation.labels),
        "weighted": evaluation.is_weighted,
        "history": history and history.name,
        "history_rows": len(earlier),
    }
    return {"protocol": protocol, **evaluation.figures}, evaluation_report(evaluation, protocol)


def compare_on_file(
    models: list[str],
    file: Path,
    history: Path | None,
    columns: Columns,
    filters: Filters,
    settings: Settings,
) -> tuple[Comparison, Report]:
    """`models` names the old bundle, and then the new one."""
    old, new = (_load(name, settings) for name in models)
    threads = Threads()
    earlier = _read_history(history, threads, columns)
    rows = datasets.rows_to_compare(file, (old.bundle, new.bundle), filters, columns, threads)
    comparison, curves = compare_models(old, new, rows.examples, earlier)
    comparison.notes += rows.notes
    if not rows.fair:
        comparison.conclusion, comparison.fair = "can't tell", False
    return comparison, comparison_report(comparison, curves)


def _read_history(path: Path | None, threads: Threads, columns: Columns) -> list[Utterance]:
    return list(read_history(path, threads, replace(columns, required=False))) if path else []


def _load(name: str, settings: Settings) -> Scorer:
    """`DEADPAN_SCREEN` applies only to a model that has a screen."""
    screen = settings.screen and load_bundle(name).manifest.screen is not None
    return load_scorer(settings.model_copy(update={"model": name, "screen": screen}))

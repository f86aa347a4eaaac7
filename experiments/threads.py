"""The figures on `threads/test`, and on `people`: `python -m experiments.threads DATA [BUNDLE]`.

The comments go through `deadpan score`, so DEADPAN_SCREEN applies. The grades are model-labelled.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas
from sklearn.metrics import average_precision_score, roc_auc_score

from deadpan.model.bundle import load_bundle
from deadpan.model.evaluation.figures import bootstrap
from deadpan.worker.commands.cli import main as deadpan
from experiments.tables import print_table


def scored(path: Path, model: str) -> pandas.DataFrame:
    with TemporaryDirectory() as folder:
        assert deadpan(["score", str(path), "--model", model, "--out", f"{folder}/out.csv"]) == 0
        table = pandas.read_csv(f"{folder}/out.csv", low_memory=False)
    return table[table.sarcasm_score.notna()].astype({"sarcasm_flagged": bool})


def graded_threads(data: Path, model: str) -> pandas.DataFrame:
    grades = pandas.read_csv(data / "threads/test-grades.csv.gz")[["id", "grade", "hostile"]]
    table = scored(data / "threads/test.ndjson.xz", model)
    return table.assign(id=table.id.str.removeprefix("t1_")).merge(grades)


def figure_row(table: pandas.DataFrame) -> list[str]:
    sure = table[table.grade != 2]
    sarcastic, hostile = (sure.grade > 2).to_numpy(), (table.hostile == 1).to_numpy()
    flagged = sure.sarcasm_flagged.to_numpy()

    def with_interval(name: str, form: str, value: float, labels, scores) -> str:
        low, high = bootstrap(labels, np.asarray(scores, float), 1, np.ones(len(labels)))[name]
        return f"{value:{form}} ({low:{form}} to {high:{form}})"

    def ranking(labels, scores) -> str:
        found = average_precision_score(labels, scores)
        return with_interval("average_precision", ".3f", found, labels, scores)

    return [
        f"{len(table):,}",
        ranking(sarcastic, sure.sarcasm_score),
        with_interval("flag_precision", ".0%", sarcastic[flagged].mean(), sarcastic, flagged),
        with_interval("flag_recall", ".0%", flagged[sarcastic].mean(), sarcastic, flagged),
        ranking(hostile, table.hostility_probability),
    ]


def calibration_rows(chances: pandas.Series, truths: pandas.Series) -> Iterator[list[object]]:
    for tenth, rows in chances.groupby(np.minimum(10 * chances, 9).astype(int)):
        yield [f"{tenth / 10} up", len(rows), rows.mean(), truths[rows.index].mean()]
    yield ["All", len(chances), f"{chances.mean():.4f}", f"{truths.mean():.4f}"]


def print_threads(table: pandas.DataFrame, model: str) -> None:
    held_out = load_bundle(model).manifest.recipe.grades.held_out_subreddits
    parts = {"All": table, "Never trained on": table[table.subreddit.isin(held_out)]}
    heads = ["", "Rows", "Sarcasm: AP", "Flags right", "Sarcasm flagged", "Hostility: AP"]
    print_table("threads/test", heads, ([name, *figure_row(rows)] for name, rows in parts.items()))
    sure, heads = table[table.grade != 2], ["Probability", "Rows", "Mean", "True"]
    print_table("Sarcasm", heads, calibration_rows(sure.sarcasm_probability, sure.grade > 2))
    print_table("Hostility", heads, calibration_rows(table.hostility_probability, table.hostile))


def print_people(data: Path, model: str) -> None:
    iac2, ucc = (scored(data / f"people/{name}.csv.gz", model) for name in ("iac2", "ucc"))
    aucs = {
        "iac2, sarcasm": roc_auc_score(iac2.label, iac2.sarcasm_score),
        "ucc, sarcasm": roc_auc_score(ucc.label, ucc.sarcasm_score),
        "ucc, hostility": roc_auc_score(ucc.hostile, ucc.hostility_probability),
    }
    print_table("Labelled by people", ["", "AUC"], aucs.items())


def main(data: Path, model: str = "cascade") -> None:
    print_threads(graded_threads(data, model), model)
    print_people(data, model)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

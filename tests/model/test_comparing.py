"""Holding one model's scores against another's."""

import pytest

from tests.harness import invented
from tests.harness.released import FOLDER

BOTH = "--model", "cascade", "--model", "accurate"


def test_a_raw_dump_is_refused_with_the_way_forward(deadpan):
    models = "--model", FOLDER / "bundle", "--model", "cascade"
    assert "run deadpan grade" in deadpan("compare", invented.SAMPLE, *models, status=1).err


def test_compares_figures_are_evaluates(deadpan):
    rows = invented.write("rows", invented.labelled(300))
    [both] = deadpan("compare", rows, "--model", FOLDER / "bundle", "--model", "cascade").rows
    [alone] = deadpan("evaluate", rows).rows
    ours = both["models"][1]["figures"]
    assert (ours["auc"], ours["recall_at_1pct"]) == (alone["auc"], alone["recall_at_1pct_fpr"])
    assert "deadpan compare" in deadpan("evaluate", rows, *BOTH, status=1).err


@pytest.mark.parametrize("out", ["new.csv", "new.parquet"])
def test_rescore_writes_every_verdict_for_summary_and_changes_nothing(deadpan, out):
    deadpan("replay", invented.write("dump", invented.stream(60)))
    before = deadpan("flags", "--all").rows
    deadpan("rescore", "--threshold", 0, "--out", out)
    [counted] = deadpan("summary", out, "--together").rows
    assert (counted["comments"], counted["flags"]) == (60, 60)
    assert counted["markers"] == sum(row["marker"] for row in before) > 0
    assert deadpan("flags", "--all").rows == before

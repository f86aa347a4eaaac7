import pytest

from deadpan.worker.files.comments import read_examples
from deadpan.worker.store.reviews import Reviewer, record_answer, record_feedback
from tests.harness import invented, stored


@pytest.fixture(autouse=True)
def four_comments(deadpan, database):
    bodies = "What a triumph. /s", "The shop opens at nine.", "You fool.", "A fine, just my luck /s"
    rows = [invented.comment(number, body=body) for number, body in enumerate(bodies)]
    deadpan("replay", invented.write("dump", rows))


def test_answers_and_grades_are_written_and_an_answer_beats_a_grade(deadpan, database):
    assert deadpan("export").rows == []
    stored.change("UPDATE comments SET grader = 'stand-in', grade = 1, hostile = (id = 't1_c2')")
    stored.change("UPDATE comments SET grade = NULL, hostile = NULL WHERE id = 't1_c1'")
    record_feedback(database, ["t1_c0"], right=True)
    rows = deadpan("export").rows
    assert [(r["comment"], r["grade"], r["hostile"], r["graded_by"]) for r in rows] == [
        ("What a triumph.", 4, 0, "reviewers"),
        ("You fool.", 1, 1, "stand-in"),
        ("A fine, just my luck", 1, 0, "stand-in"),
    ]


def test_train_reads_what_export_writes(deadpan, tmp_path):
    stored.change("UPDATE comments SET grader = 'stand-in', grade = 3, hostile = (id = 't1_c2')")
    deadpan("export", "--out", "ours.jsonl.gz")
    found = [
        (e.id, e.grade, e.hostile, e.thread) for e in read_examples(tmp_path / "ours.jsonl.gz")
    ]
    assert found == [(f"t1_c{n}", 3, n == 2, "t3_p1") for n in range(4)]


@pytest.mark.parametrize("name", ["ours.csv.gz", "deadpan.toml"])
def test_a_file_of_another_kind_is_not_replaced(deadpan, name):
    assert "end the name in .jsonl" in deadpan("export", "--out", name, status=1).err


def test_cant_tell_and_ties_are_left_out_even_with_a_marker(deadpan, database):
    ann, bob = (Reviewer(name, ()) for name in ("ann", "bob"))
    record_answer(database, ["t1_c0"], ann, "unsure")
    record_answer(database, ["t1_c3"], ann, "sarcastic")
    assert [row["id"] for row in deadpan("export").rows] == ["t1_c3"]
    record_answer(database, ["t1_c3"], bob, "sincere")
    assert deadpan("export").rows == []

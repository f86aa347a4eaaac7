"""Standard output, the files that options name, and the names that options take."""

import csv
import fcntl
import json
import os
import signal
import subprocess
import sys
import termios
from array import array
from pathlib import Path

import pytest

from tests.harness import invented, stored
from tests.harness.waiting import wait_until

PRINTING = """
import os, signal
from rich.table import Table
from deadpan.worker.commands.output import print_table, write_lines
signal.signal(signal.SIGTERM, lambda *_: os.write(2, b"!"))
lines = [f"line {n} " + "x" * 50 for n in range(2000)]
table = Table("Lines", box=None)
table.add_row("\\n".join(lines))
"""


@pytest.mark.parametrize("printing", ["write_lines(lines)", "print_table(table)"])
def test_a_signal_on_a_full_unbuffered_pipe_loses_nothing(printing):
    command = [sys.executable, "-u", "-c", PRINTING + printing]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        room, held = fcntl.fcntl(process.stdout, fcntl.F_GETPIPE_SZ), array("i", [0])

        def is_full():
            fcntl.ioctl(process.stdout, termios.FIONREAD, held)
            return held[0] == room

        wait_until(is_full, "the pipe is full")
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read(1) == b"!"  # So the write was cut short.
        assert process.stdout.read().count(b"x" * 50) == 2000


@pytest.mark.parametrize(
    ("arguments", "content", "said"),
    [
        ("evaluate rows --report notes.csv", b"a,b\n1,2\n", "end its name in .html"),
        ("evaluate rows --report notes.html", b"a,b\n1,2\n", "another kind of file"),
        ("summary rows --out notes.csv", b"SQLite format 3\0", "another kind of file"),
        ("score rows --out notes.jsonl", b"a,b\n1,2\n", "another kind of file"),
    ],
)
def test_no_output_replaces_a_file_of_another_kind(deadpan, arguments, content, said):
    invented.write("rows", invented.labelled(20))
    notes = Path(arguments.split()[-1])
    notes.write_bytes(content)
    assert said in deadpan(*arguments.split(), status=1).err
    assert notes.read_bytes() == content


@pytest.mark.parametrize("command", ["score", "summary"])
def test_no_output_replaces_standard_input(deadpan, command):
    rows, usual = invented.write("rows.jsonl", invented.stream(5)), os.dup(0)
    with rows.open() as file:
        os.dup2(file.fileno(), 0)
        try:
            assert "never overwrite" in deadpan(command, "-", "--out", rows, status=1).err
        finally:
            os.dup2(usual, 0)
            os.close(usual)


def test_hostility_is_in_the_table_of_flags_and_in_their_file(deadpan):
    deadpan("replay", invented.write("dump", [invented.comment(body="Lovely. /s")]))
    stored.change("UPDATE comments SET hostility = 0.83")
    assert " 83% " in deadpan("flags", "--format", "table").out
    deadpan("flags", "--out", "flags.csv")
    [flag] = csv.DictReader(Path("flags.csv").read_text().splitlines())
    assert flag["hostility"] == "0.83"
    assert deadpan("rescore", "--all").rows[0]["before"]["hostility"] == 0.83


def test_a_feeds_community_is_typed_as_it_is_shown(deadpan):
    names = ["off topic", "c++", "c", "help, tips", "off"]
    rows = [
        invented.comment(n, platform="forum", subreddit=name, body="Lovely. /s")
        for n, name in enumerate(names)
    ]
    rows += [invented.comment(n, subreddit=f"sub{n}", body="Lovely. /s") for n in (7, 8)]
    deadpan("replay", invented.write("dump", rows))

    def found(typed):
        return [flag["subreddit"] for flag in deadpan("flags", "-r", typed).rows]

    assert found("forum:Off Topic, forum:c++") == ["off topic", "c++"]
    assert found(r"forum:help\, tips,r/sub7+sub8") == ["help, tips", "sub7", "sub8"]
    typed = "--text", "Hm.", "-r", "forum:c++", "--author", "maple_wren", "--history", "dump"
    [verdict] = deadpan("score", *typed).rows
    assert verdict["platform"] == "forum" and verdict["context"]["author_comments"] == 5


def test_every_command_prints_csv_and_a_json_array(deadpan, environment):
    environment(batch_size=2)
    rows = [invented.comment(n, author="=a\x1b[2J", body="Lovely. /s") for n in range(5)]
    dump = invented.write("dump", rows)
    assert json.loads(deadpan("flags", "--format", "json").out) == []
    assert len(json.loads(deadpan("replay", dump, "--format", "json").out)) == 5
    printed = deadpan("score", dump, "--format", "csv").out
    authors = [row["author"] for row in csv.DictReader(printed.splitlines())]
    assert len(authors) == 5 and authors[0].startswith("'=a") and "\x1b" not in printed
    assert len(deadpan("flags").rows) == 5

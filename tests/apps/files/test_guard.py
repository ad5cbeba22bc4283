"""No command loses a file. The guard comes before any reading, so the files need hold nothing."""

import argparse
import contextlib
import os
from pathlib import Path

import pytest

from symbnn_apps import InputError
from symbnn_apps._cli import build_parser
from symbnn_apps._files.guard import check_outputs

# Each file of the working folder that a line names is an input.
COMMANDS = {
    "ner tag a --model m --encoder e": "--out",
    "ner entities a --model m --encoder e": "--out",
    "ner select a --labelled b --model m": "--out",
    "ner redact a --model m": "--out",
    "ner review - --model m --port 0": "--out",
    "ner calibrate a --model m": "--out",
    "ner evaluate a --model m": "--plot",
    "ner evaluate a --predictions b": "--plot",
    "ner train a --dev b --init m": "--out",
    "ner train a --embeddings b --out new": "--logdir",
    "regress train a --target y": "--out",
    "regress train a --target y --out new": "--plot",
    "regress predict m a": "--out",
    "regress suggest m a": "--out",
    "regress evaluate m a": "--plot",
    "regress energy a": "--results",
    "regress benchmark uci": "--results",
    "regress toy": "--out",
    "classify train a --target y --out new": "--logdir",
    "classify predict m a": "--out",
    "classify evaluate m a": "--plot",
}
FILES = {"a": "a", "b": "b", "m": "m", "e": "e/config.json", "uci": "uci/yacht.txt"}


@pytest.fixture(autouse=True)
def nothing_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [Path(name) for name in (*FILES.values(), "d/a.txt", "old.png")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"Ann left.")
    yield
    assert {path.read_bytes() for path in paths} == {b"Ann left."}


@contextlib.contextmanager
def redirected(descriptor, path, mode):
    former = os.dup(descriptor)
    with open(path, mode) as file:
        os.dup2(file.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(former, descriptor)
            os.close(former)


def cause(result):
    assert (result.code, result.out) == (1, "")
    (line,) = result.err.splitlines()
    return line


def test_every_command_is_tried():
    def children(parser):
        (own,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
        return own.choices

    known = {(a, b) for a, own in children(build_parser()).items() for b in children(own)}
    assert {tuple(line.split()[:2]) for line in COMMANDS} == known


@pytest.mark.parametrize(("line", "flag"), COMMANDS.items())
def test_no_name_for_an_input_is_written(symbnn, line, flag):
    keeps = flag == "--results" or "review" in line
    command = [*line.split(), *["--force"] * (not keeps), flag]
    for number, path in enumerate(FILES[word] for word in line.split() if word in FILES):
        os.link(path, f"hard{number}.png")
        os.symlink(path, f"soft{number}.png")
        for name in (path, f"d/../{path}", f"hard{number}.png", f"soft{number}.png"):
            assert "which writing would lose" in cause(symbnn(*command, name))
        with redirected(1, path, "ab"):
            assert "both an input and the output" in cause(symbnn(*command, "new.png"))
    if flag == "--logdir":
        assert "is a file, and not a folder" in cause(symbnn(*command, "old.png"))
        assert "named twice" in cause(symbnn(*command, "new"))
        assert "new is named as a file, and as a folder" in cause(symbnn(*command, "new/logs"))
    elif not keeps:
        assert "use --force" in cause(symbnn(*line.split(), flag, "old.png"))


@pytest.mark.parametrize("command", ["tag", "select"])
def test_the_files_of_a_folder_and_standard_input_are_inputs(symbnn, command):
    assert "is an input" in cause(symbnn("ner", command, "d", "--out", "d/a.txt", "--force"))
    with redirected(0, "a", "rb"):
        assert "as standard input" in cause(symbnn("ner", command, "--out", "a", "--force"))
    with redirected(0, "a", "rb"), redirected(1, "a", "ab"):
        assert "both an input and the output" in cause(symbnn("ner", command))
    with redirected(1, "d/a.txt", "ab"):
        assert "both an input and the output" in cause(symbnn("ner", command, "d"))


def test_a_file_that_the_shell_adds_to_is_not_replaced(symbnn):
    for name in ("b", "/dev/stdout"):
        with redirected(1, "b", "ab"):
            assert "where >> adds" in cause(symbnn("ner", "tag", "a", "--out", name, "--force"))


def test_a_file_with_the_name_of_a_checkpoint_needs_force(symbnn):
    os.link("old.png", "new.checkpoint")
    for line in ("ner train a --out new", "regress train a --target y --out new"):
        assert "new.checkpoint exists" in cause(symbnn(*line.split()))


def test_many_outputs_in_folders_that_are_yet_to_be_made():
    check_outputs(["x/y/a", "x/b", os.devnull], ["a", os.devnull], force=True, makes_folders=True)
    os.symlink("d", "link")
    for outputs, words in [
        (["d/new", "link/new"], "named twice"),
        (["x/a/b", "x/a"], "as a file, and as a folder"),
        (["old.png/a"], "is a file, and not a folder"),
        (["uci/new/a"], "part of the input uci"),
    ]:
        with pytest.raises(InputError, match=words):
            check_outputs(outputs, ["uci"], force=True, makes_folders=True)

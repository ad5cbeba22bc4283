import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from symbnn_apps._files.files import reserved
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._output.writers import JsonLines
from symbnn_apps.ner._settings import Listing, TagSettings
from symbnn_apps.ner._sources.inputs import InputFiles
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.tag_files import tag_files

FIELDS = ["file", "start", "end", "text", "label", "confidence", "aleatoric", "epistemic"]
TEXT = "Maria Okonkwo flew to Berlin.\n"


def test_offsets_count_characters_of_the_untouched_text(inputs, records):
    path = inputs / "offsets_unicode.txt"
    text = path.read_bytes().decode("utf-8-sig")
    found = records("tag", path)
    assert [(e["start"], e["end"]) for e in found] == [(25, 40), (51, 65), (69, 79)]
    assert all(list(e) == FIELDS and text[e["start"] : e["end"]] == e["text"] for e in found)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_windows_line_ends(write, records, encoding):
    text = "Café news.\r\n\r\n" + TEXT
    found = records("tag", write(text.encode(encoding), "a.txt"), "--encoding", encoding)
    assert [text[e["start"] : e["end"]] for e in found][-2:] == ["Maria Okonkwo", "Berlin"]


def test_standard_input(monkeypatch, records):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode()), "utf-8"))
    assert [(e["file"], e["label"]) for e in records("tag")] == [("-", "PER"), ("-", "LOC")]


def test_a_bad_file_in_a_folder_is_reported_and_the_rest_are_tagged(write, symbnn, tmp_path):
    good = [write(TEXT, "a.txt"), write(TEXT, "deeper/z.txt")]
    bad = write(b"\x89PNG\0", "b.png")
    write(b"\0", ".hidden/c")
    write(b"", "deeper/_SUCCESS")
    result = symbnn("ner", "tag", tmp_path)
    assert result.code == 1
    (line,) = result.err.splitlines()
    assert str(bad) in line
    files = [json.loads(line)["file"] for line in result.out.splitlines()]
    assert files == [str(path) for path in good for _ in range(2)]


@pytest.mark.parametrize("format_", ["jsonl", "html"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no text"),
        (b" \n", "holds no text"),
        (b"a\0b", "binary"),
        (b"Caf\xe9 x", "byte 3 is not utf-8 text; if this is a text file, give its encoding with"),
    ],
)
def test_unreadable_text(write, refusal, content, message, format_):
    assert message in refusal("tag", write(content, "a.txt"), "--format", format_)


def test_missing_paths_and_empty_folders(refusal, tmp_path, news):
    assert "No such file" in refusal("tag", tmp_path / "absent")
    assert "No such file" in refusal("tag", news, "--model", tmp_path / "absent")
    assert "holds no files" in refusal("tag", tmp_path)
    assert "from 1 to 1000" in refusal("tag", news, "--samples", 1_001)


def test_out_is_replaced_only_with_force_and_on_success(write, symbnn, refusal, tmp_path):
    source, out = write(TEXT, "a.txt"), write("old", "out.jsonl")
    assert "--force" in refusal("tag", source, "--out", out)
    assert "is an input" in refusal("tag", source, "--out", source, "--force")
    refusal("tag", tmp_path / "absent", "--out", out, "--force")
    assert out.read_bytes() == b"old"
    assert symbnn("ner", "tag", source, "--out", out, "--force").code == 0
    assert out.read_text(encoding="utf-8") == symbnn("ner", "tag", source).out


def test_a_closed_pipe_ends_quietly(write, saved):
    path = write("Anna made soup today. " * 5_000, "a.txt")
    command = [sys.executable, "-m", "symbnn_apps", "ner", "tag", path, "--model", saved]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert not process.stderr.read()


def test_the_commands_own_output_is_not_tagged(write, saved, tmp_path):
    write("Anna made soup today.", "a.txt")
    command = [sys.executable, "-m", "symbnn_apps", "ner", "tag", ".", "out", "--model", saved]
    with open(tmp_path / "out", "wb") as out, open(tmp_path / "log", "wb") as log:
        subprocess.run(command, cwd=tmp_path, stdout=out, stderr=log, check=True, timeout=120)
    lines = (tmp_path / "out").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Anna", "soup"]
    assert "own output" in (tmp_path / "log").read_text(encoding="utf-8")


def test_output_that_a_pipe_appends_to_an_input_is_not_read(write):
    files = [str(write(TEXT, name)) for name in ("a.txt", "b.txt")]
    inputs = InputFiles(files, Reading("auto", None, "utf-8"))
    with open(files[1], "a", encoding="utf-8", buffering=1) as tee:
        tee.writelines(
            tag_files(inputs, Runner.load(None, TagSettings(batch_size=1)), Listing(), JsonLines())
        )
    assert Path(files[1]).read_text(encoding="utf-8").count('"label"') == 4


def test_the_empty_file_of_a_tee_is_no_input(write, symbnn, tmp_path):
    write(TEXT, "a.txt")
    write("", "out")
    result = symbnn("ner", "tag", tmp_path)
    assert (result.code, result.out.count("\n")) == (0, 2)
    assert "empty files passed over: 1" in result.err


def test_a_lone_input_that_is_also_the_output_fails(write, saved):
    path = write(TEXT, "a.txt")
    command = [sys.executable, "-m", "symbnn_apps", "ner", "tag", path, "--model", saved]
    with open(path, "ab") as out:
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True, timeout=120)
    assert done.returncode == 1
    assert "both an input and the output" in done.stderr
    assert path.read_text(encoding="utf-8") == TEXT


def test_an_output_that_another_command_holds_is_refused(news, refusal, tmp_path):
    with reserved(tmp_path / "out", force=False):
        assert "another command is writing" in refusal("tag", news, "--out", tmp_path / "out")


@pytest.mark.parametrize("command", [["tag"], ["tag", "--format", "html"], ["select"]])
def test_an_earlier_result_in_the_folder_is_replaced_and_not_read(write, symbnn, command):
    folder, results = write(TEXT, "a.txt").parent, []
    for _ in range(2):
        assert symbnn("ner", *command, folder, "--out", folder / "out", "--force").code == 0
        results.append((folder / "out").read_bytes())
    assert results[0] == results[1]

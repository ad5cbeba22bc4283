import contextlib
import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest


@contextlib.contextmanager
def reviewing(*args):
    """Yields the running command, and a function that makes a request of it."""
    command = [sys.executable, "-m", "symbnn_apps", "ner", "review", "--port", "0", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = process.stdout.readline()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()

            def ask(path, body=None):
                link = http.client.HTTPConnection(urlsplit(address).netloc)
                with contextlib.closing(link):
                    method, kind = "PUT" if body else "GET", {"Content-Type": "application/json"}
                    link.request(method, f"/api/{path}", body and json.dumps(body), kind)
                    return json.load(link.getresponse())

            yield process, ask
        finally:
            process.kill()


def test_a_kill_loses_nothing_and_the_labels_can_be_scored(write, saved, records):
    folder = write("Anna made soup today. We ate curry with Farid.", "texts/a.txt").parent
    write(b"caf\xe9", "texts/bad.txt")
    chosen = [{"id": "old.txt:5-27", "text": "Clara came. Clara left."}, {"id": 7, "text": "Hi."}]
    write("\n".join(map(json.dumps, chosen)), "texts/chosen.jsonl")
    out = folder / "labels.jsonl"
    arguments = [folder, "--out", out, "--model", saved, "--min-confidence", 0.1]

    with reviewing(*arguments) as (_, ask):
        filtered, failed = ask("about")["notices"]
        assert "below confidence 0.1" in filtered
        assert "bad.txt: byte 3" in failed
        for step, finished in ((0, True), (1, False), (2, True), (3, True)):
            first = ask("view?order=text")["rows"][0]["key"]
            sentence = ask(f"view?order=text&key={first}&step={step}")["sentence"]
            change = {"finished": True} if finished else {"spans": []}
            assert "version" in ask(f"sentences/{sentence['key']}", sentence | change)

    with reviewing(*arguments) as (process, ask):
        statuses = [row["status"] for row in ask("view?order=text")["rows"]]
        assert statuses == ["finished", "started", "finished", "finished"]
        process.terminate()
        assert "labels.jsonl: 3\nstarted, and kept for the next review: 1" in process.stderr.read()
        assert process.wait() == 1  # For the bad file.

    ids = [json.loads(line)["id"] for line in out.read_bytes().splitlines()]
    assert ids == [f"{folder}/a.txt:0-21", "old.txt:5-27", f"{folder}/chosen.jsonl:7:0-3"]
    (scores,) = records("evaluate", out, "--model", saved, "--json")
    assert scores["types"]["dish"]["recall"] == 1


@pytest.mark.parametrize(
    "content", ["Anna B-PER\n", '{"id": 1, "text": "Anna"}', '[{"text": "a", "spans": []}]']
)
def test_a_file_that_holds_something_else_is_never_written(write, refusal, news, content):
    out = write(content, "precious")
    assert "--out must be new, or hold labelled records" in refusal("review", news, "--out", out)
    assert [path.read_text(encoding="utf-8") for path in out.parent.iterdir()] == [content]


def test_nothing_to_review(write, symbnn, saved, out):
    path = write('{"id": 1, "body": "Anna"}', "records.jsonl")
    result = symbnn("ner", "review", path, "--out", out, "--model", saved, "--port", 0)
    assert (result.code, result.out) == (1, "")
    assert 'line 1: has no string under "text"' in result.err

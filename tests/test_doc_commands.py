"""Every `symbnn` command in the manual runs, among made-up files of the names that it uses.

For time, `fast` stands in for the transformers, and no network is fitted: the tutorial's test and
those of each application train real ones. A command that needs a cluster or the UCI tables is only
parsed.
"""

import email.message
import gzip
import io
import json
import random
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from werkzeug.serving import BaseWSGIServer

from symbnn_apps._cli.program import build_parser
from symbnn_apps.ner._model.saving import bundled_path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ONLY_PARSED = {"multi-worker", "benchmark", "energy"}


def commands(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    lines = re.findall(r"^(?:echo .*)?symbnn .*", blocks.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def labelled_records():
    name, rng = runpy.run_path(str(ROOT / "examples/harbour.py"))["name"], random.Random(0)
    for number in range(200):
        person = name("PER", rng)
        text = f"{person} flew to Oslo for talks with Siemens about German ports."
        found = {"PER": person, "LOC": "Oslo", "ORG": "Siemens", "MISC": "German"}
        spans = [
            {"start": text.index(own), "end": text.index(own) + len(own), "label": label}
            for label, own in found.items()
        ]
        yield {"id": number, "text": text, "spans": spans}


def lay_out_texts():
    labelled = list(labelled_records())
    for name in ("labels.jsonl", "sample.jsonl", "tickets.jsonl"):
        Path(name).write_text("".join(json.dumps(own) + "\n" for own in labelled), "utf-8")
    tickets = pd.DataFrame(labelled)[["id", "text"]]
    tickets.to_parquet("tickets.parquet")
    tickets.set_axis(["ticket", "body"], axis=1).to_csv("tickets.csv", index=False)

    news = Path("examples/news.txt").read_text("utf-8")
    message = email.message.EmailMessage()
    message["From"], message["Subject"] = "Maria Okonkwo <maria@example.org>", "News"
    message.set_content(news)
    rows = "Maria B-PER\nleft O\nOslo B-LOC\nfor O\nSiemens B-ORG\n\n" * 5
    corpora = ["a.conll", "b.conll", "dev.conll", "gold.conll", "theirs.conll"]
    posts = rows.replace("PER", "person").replace("LOC", "location").replace("ORG", "group")
    files = {
        **dict.fromkeys(["letter.txt", "articles/news.txt"], news),
        "brands.txt": "Siemens\n",
        **dict.fromkeys([*corpora, "en_ewt-ud-dev.iob2", "data/conll2003/eng.testb"], rows),
        **dict.fromkeys(["wnut17train.conll", "emerging.dev.conll"], posts + "Acme B-corporation"),
        "word_gold_predicted.conll": re.sub(r"( .*)", r"\1\1", rows),
        "page.html": f"<html><body><p>{news}</p></body></html>",
        "mail/first.eml": message.as_string(),
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")
    Path("mail.mbox.gz").write_bytes(gzip.compress(message.as_bytes(unixfrom=True)))


def lay_out_tables():
    table = pd.read_csv("examples/houses.csv")
    table["outcome"] = (table["price"] > table["price"].median()).map({True: "high", False: "low"})
    for name in ("houses", "loans", "new", "test"):
        table.to_csv(f"{name}.csv", index=False)
        table.to_parquet(f"{name}.parquet")


@pytest.fixture
def without_waiting(monkeypatch, linear_training):
    def fit_tagger(corpora, encoder, recipe, out, **options):
        shutil.copy(bundled_path("fast"), out)
        return {"val_f1": [0.0]}

    monkeypatch.setattr("symbnn_apps.ner._training.fit.fit_tagger", fit_tagger)
    monkeypatch.setattr("symbnn_apps.ner._settings.Redaction.MODEL", "fast")
    monkeypatch.setattr(BaseWSGIServer, "serve_forever", BaseWSGIServer.server_close)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) and p.name != "tutorial.md"], ids=lambda p: p.name
)
def test_commands_run(page, symbnn, tmp_path, monkeypatch, without_waiting):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(bundled_path("fast"), "own.tagger")
    lay_out_texts()
    lay_out_tables()
    for number, words in enumerate(commands(page)):
        start = words.index("symbnn")
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(words[1].encode()), "utf-8"))
        arguments = words[start + 1 : words.index(">") if ">" in words else None]
        parsed = build_parser().parse_args(arguments)
        if ONLY_PARSED.intersection(arguments):
            continue
        arguments = ["fast" if word == "accurate" else word for word in arguments]
        if (out := getattr(parsed, "out", None)) and Path(out).exists():
            arguments += ["--out", out := f"{number}-{out}"]  # Examples are alternatives.
        if "--encoder" in arguments:
            del arguments[(place := arguments.index("--encoder")) : place + 2]
        result = symbnn(*arguments, *["--port", "0"] * (arguments[1] == "review"))
        assert result.code == 0, (words, result.err)
        assert result.out or Path(out).exists(), words

import contextlib
import json
import threading

import pytest

from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._model.results import Entity, NearMiss, Tagged
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.review.decisions import Decisions
from symbnn_apps.ner._workflows.review.items import collect_items
from symbnn_apps.ner._workflows.review.server import Review, listen, server_on


@pytest.fixture(scope="session")
def tagged():
    """Tags a text with `{words: (label, confidence)}`. A label that ends in ? is a near miss."""

    def tag(name, text, found):
        for passage in passages_from_text([text]):
            result = Tagged(Document(name, []), passage, [], [], [])
            for first, start in enumerate(passage.starts):
                for words in (words for words in found if text.startswith(words, start)):
                    (label, confidence), end = found[words], start + len(words)
                    kind, label = NearMiss if label[-1] == "?" else Entity, label.rstrip("?")
                    result.spans.append(Span(first, passage.ends.index(end) + 1, label))
                    result.entities.append(kind(start, end, words, label, confidence, 0.1, 0.01))
            yield result

    return tag


@pytest.fixture
def results(tagged):
    """Five sentences. By doubt they are: the bank, Ann, Acme, Oslo, and one with no entity."""
    first = "Ann Lee met Bo in Paris. It rains. The Bank of Rome hired Zed 😀 and May."
    found = {"Ann": ("PER", 0.5), "Paris": ("LOC", 0.9), "Rome": ("LOC", 0.2), "May": ("PER?", 0.3)}
    second = "Oslo is cold. It rains. Acme pays Zed in Rome."
    more = {"Oslo": ("LOC", 0.99), "Acme": ("ORG", 0.7), "Rome": ("LOC", 0.95)}
    return [*tagged("a.txt", first, found), *tagged("data.txt", second, more)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "labels.jsonl"


@pytest.fixture
def labelled(out):
    """Gives the labels on disk, as the entities of each text."""

    def read():
        records = map(json.loads, out.read_bytes().splitlines() if out.exists() else [])
        return {
            r["text"]: [(r["text"][s["start"] : s["end"]], s["label"]) for s in r["spans"]]
            for r in records
        }

    return read


@pytest.fixture
def review(out):
    """Starts a review of some results, with whatever is on disk."""

    def start(results, least=0.0, notices=(), labels=("LOC", "ORG", "PER")):
        return Review(collect_items(results, least), Decisions(out), labels, notices)

    return start


@pytest.fixture
def serve():
    """Serves a review on loopback, and gives its address. `serve.stop` ends the servers."""
    with contextlib.ExitStack() as stack:

        def start(review):
            with listen(0) as listener:
                server = server_on(listener, review)
            thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.port}/"

        start.stop = stack.close
        yield start

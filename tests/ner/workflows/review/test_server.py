import json
import random
import shutil
from pathlib import Path

import pytest

from symbnn_apps import InputError
from symbnn_apps._files.files import reserved
from symbnn_apps._files.source import Source
from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._sources.documents import read_documents
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.review.decisions import open_decisions
from symbnn_apps.ner._workflows.review.items import unfiltered
from symbnn_apps.ner._workflows.review.server import build_app, listen

BANK, ANN = "The Bank of Rome hired Zed 😀 and May.", "Ann Lee met Bo in Paris."


class Client:
    def __init__(self, review):
        self.http = build_app(review).test_client()

    def view(self, **query):
        return self.http.get("/api/view", query_string=query).json

    def sentence(self, **query):
        return self.view(**query)["sentence"]

    def listed(self, **query):
        return ["".join(row["excerpt"]).split()[0] for row in self.view(**query)["rows"]]

    def save(self, sentence, headers=None, **change):
        path = f"/api/sentences/{sentence['key']}"
        return self.http.put(path, json=sentence | change, headers=headers)

    def join(self, words, step, **query):
        path = f"/api/sentences/{self.sentence(words=words, **query)['key']}/join"
        return self.http.post(path, query_string={"step": step, **query})

    def texts(self):
        return ["".join(row["excerpt"]) for row in self.view(order="text")["rows"]]


@pytest.fixture
def client(review, results):
    return Client(review(results))


@pytest.mark.parametrize(
    ("query", "openings"),
    [
        ({}, "The Ann Acme Oslo It"),
        ({"order": "text"}, "Ann It The Oslo Acme"),
        ({"label": "LOC"}, "The Ann Acme Oslo"),
        ({"label": "PER"}, "Ann The"),
        ({"label": "LOC", "low": 0.5, "high": 0.96}, "Ann Acme"),
        ({"high": 0.5, "order": "text"}, "Ann The"),
        ({"file": "a.txt"}, "The Ann It"),
        ({"file": "dat"}, "Acme Oslo It"),
        ({"file": "data.txt", "order": "text"}, "Oslo It Acme"),
        ({"words": "ROME"}, "The Acme"),
        ({"status": "finished"}, ""),
        ({"low": "x", "step": "y", "key": "z"}, "The Ann Acme Oslo It"),
    ],
)
def test_narrowing(client, query, openings):
    assert client.listed(**query) == openings.split()


def test_finishing_leads_to_the_next_unfinished_sentence_and_round(client):
    keys = [row["key"] for row in client.view()["rows"]]
    for key in (keys[2], keys[4]):
        client.save(client.sentence(key=key, step=0), finished=True)
    assert client.sentence(key=keys[1])["key"] == keys[3]
    assert client.sentence(key=keys[3])["key"] == keys[0]
    assert client.sentence(key=keys[1], step=1)["key"] == keys[2]
    assert client.listed(status="unfinished") == ["The", "Ann", "Oslo"]
    assert [client.view()[name] for name in ("finished", "left", "total")] == [2, 3, 5]


def test_only_finished_sentences_are_labels_and_train_can_read_them(client, out, labelled):
    spans = [{"start": 33, "end": 36, "label": "PER", "checked": True}]
    client.save(client.sentence(), spans=spans)
    assert labelled() == {}
    client.save(client.sentence(), finished=True)
    assert json.loads(out.read_bytes()) == {
        "id": "a.txt:35-72",
        "text": BANK,
        "spans": [{"start": 33, "end": 36, "label": "PER"}],
    }
    (sentence,) = read_corpus(out, Columns(), "utf-8")
    assert (sentence.tokens[-2], sentence.tags[-2], sentence.source) == ("May", "B-PER", "a.txt")
    assert [path.name for path in out.parent.iterdir()] == [out.name]


def test_after_any_decisions_a_restart_shows_the_same(client, review, results, labelled):
    rng = random.Random(0)
    keys = [row["key"] for row in client.view()["rows"]]
    expected = {}
    for _ in range(40):
        sentence = client.sentence(key=rng.choice(keys), step=0)
        words, finished = rng.sample(sentence["words"], rng.randrange(3)), rng.random() < 0.5
        spans = [{"start": w["start"], "end": w["end"], "label": "X"} for w in words]
        assert client.save(sentence, spans=spans, finished=finished).status_code == 200
        text = "".join(word["gap"] + word["text"] for word in sentence["words"])
        expected.pop(text, None)
        if finished:
            expected[text] = [(w["text"], "X") for w in sorted(words, key=lambda w: w["start"])]
        assert labelled() == expected
    again = Client(review(results))
    assert all(again.view(key=key, step=0) == client.view(key=key, step=0) for key in keys)


def test_a_page_that_is_out_of_date_cannot_overwrite(client, labelled):
    seen = client.sentence()
    assert client.save(seen, finished=True).status_code == 200
    assert client.save(seen, spans=[]).status_code == 409
    assert labelled() == {BANK: [("Rome", "LOC")]}


def test_other_records_and_fields_survive_even_if_added_meanwhile(out, review, results):
    known = {"id": 1, "text": ANN, "spans": [], "by": "me"}
    other = {"text": "Elsewhere\u2028\ud83d", "spans": [{"start": 0, "end": 4, "label": "OWN"}]}
    out.write_text(json.dumps(known), encoding="utf-8")
    client = Client(review(results))
    sentence = client.sentence(words="ann")
    assert sentence["finished"]
    out.write_text(f"{json.dumps(known)}\n{json.dumps(other)}", encoding="utf-8")
    client.save(sentence, spans=(spans := [{"start": 0, "end": 7, "label": "PER"}]))
    assert [*map(json.loads, out.read_bytes().splitlines())] == [known | {"spans": spans}, other]
    assert client.view()["labels"] == ["LOC", "ORG", "PER", "OWN"]


def test_a_failed_write_is_reported_and_changes_nothing(client, labelled, monkeypatch):
    client.save(client.sentence(), finished=True)
    before = client.view()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    response = client.save(before["sentence"], finished=True)
    assert (response.status_code, "No space" in response.json["error"]) == (500, True)
    assert (client.view(), [*labelled()]) == (before, [BANK])


@pytest.mark.parametrize(
    "spans",
    [
        None,
        [{"start": 0, "end": 99, "label": "X"}],
        [{"start": 3, "end": 4, "label": "X"}],
        [{"start": 0, "end": 3, "label": " "}],
        [{"start": "0", "end": 3, "label": "X"}],
        [{"start": 0, "end": 8, "label": "X"}, {"start": 4, "end": 8, "label": "X"}],
    ],
)
def test_faulty_spans_are_refused(client, out, spans):
    assert client.save(client.sentence(), spans=spans, finished=True).status_code == 400
    assert not out.exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, out, headers):
    answers = [client.http.get(path, headers=headers) for path in ("/", "/api/view", "/api/about")]
    answers.append(client.save(client.sentence(), headers, finished=True))
    assert {answer.status_code for answer in answers} <= {400, 403}
    assert not out.exists()


def test_a_link_from_another_site_opens_the_page(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    with client.http.get("/", headers=headers) as page:
        assert page.status_code == 200
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_it_listens_on_loopback_and_names_a_taken_port():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"port {port} is taken"):
            listen(port)


def test_one_page_of_a_long_list_is_sent(review, tagged):
    text = "".join(f"Ann left {number} times.\n" for number in range(1_000))
    client = Client(review([*tagged("a", text, {"Ann": ("PER", 0.5)})]))
    view = client.view(key=client.sentence()["key"], step=999)
    assert (view["listed"], view["first"], len(view["rows"])) == (1_000, 960, 40)
    assert len(json.dumps(view)) < 20_000
    assert client.view(order="random")["rows"] != client.view(order="text")["rows"]


def test_entities_below_the_minimum_are_hints(review, results):
    sentence = Client(review(results, least=0.6)).sentence(words="ann")
    assert [span["label"] for span in sentence["spans"]] == ["LOC"]
    assert [guess["marked"] for guess in sentence["guesses"]] == [False, True]


def test_a_name_can_begin_inside_a_run_of_unspaced_script(review, tagged):
    words = Client(review([*tagged("a", "在北京 Zoë", {})])).sentence()["words"]
    assert [word["text"] for word in words] == ["在", "北", "京", "Zoë"]


@pytest.mark.parametrize(
    ("words", "hit"),
    [
        (" zoe  o'neill in a ", "Zoë\xa0O’Neill in\na"),
        ("STRASSE", "Straße"),
        ("copenhagen", "Copen-\nhagen"),
        ("rolls-royce office", "Rolls‑Royce ofﬁce"),
        ('"andré', "“Andre\u0301"),
    ],
)
def test_a_search_finds_words_however_they_were_typed(review, tagged, words, hit):
    text = (
        "“Andre\u0301 met Zoë\xa0O’Neill in\r\na Straße of Copen-\nhagen, at Rolls‑Royce ofﬁces.”"
    )
    client = Client(review([*tagged("a", "Ann left.\n\n" + text, {})]))
    (row,) = client.view(words=words)["rows"]
    assert row["excerpt"][1] == hit


def test_a_joined_sentence_survives_a_restart_and_trains(review, tagged, out, labelled):
    text = "Yahoo! Japan grew. Yahoo! News fell.\n\nYahoo! Japan grew."
    results = [*tagged("a", text, {"Japan": ("LOC", 0.9)}), *tagged("b", "Hi.", {})]
    client = Client(review(results))
    client.save(client.sentence(words="japan"), finished=True)
    assert client.join("hi", -1).status_code == client.join("hi", 1).status_code == 400
    seen = client.sentence(words="japan")
    assert client.join("japan", -1).status_code == 200
    assert client.save(seen).status_code == 404  # From a tab that missed the join.

    client = Client(review(results))
    assert client.texts() == ["Yahoo! Japan grew.", "Yahoo!", "News fell.", "Hi."]
    sentence = client.sentence(words="japan")
    assert sentence["spans"] == [{"start": 7, "end": 12, "label": "LOC", "checked": True}]
    client.save(sentence, spans=[{"start": 0, "end": 12, "label": "ORG"}], finished=True)
    assert labelled() == {"Yahoo! Japan grew.": [("Yahoo! Japan", "ORG")]}
    assert json.loads(out.read_bytes())["id"] == "a:0-18"
    (read,) = read_corpus(out, Columns(), "utf-8")
    assert list(read.tags) == ["B-ORG", "I-ORG", "I-ORG", "O", "O"]


def test_any_joins_keep_the_text_whole_even_across_passages(review, tagged, monkeypatch):
    monkeypatch.setattr("symbnn_apps.ner._text.tokenizer.PASSAGE_TOKENS", 7)
    names = [f"N{letter}" for letter in "abcdefgh"]
    text = " ".join(f"{name} ran!" for name in names)
    results = [*tagged("a", text, dict.fromkeys(names, ("PER", 0.5)))]
    assert len(results) == 4
    client, rng = Client(review(results)), random.Random(0)
    while len(client.texts()) > 1:
        client.join(f"{rng.choice(names)} ran", rng.choice([-1, 1]))
        assert client.texts() == Client(review(results)).texts()
    sentence = client.sentence()
    assert "".join(word["gap"] + word["text"] for word in sentence["words"]) == text
    assert [text[span["start"] : span["end"]] for span in sentence["spans"]] == names


def test_the_labels_that_the_release_saved_open_whole(out, review, tagged):
    shutil.copytree(Path(__file__).with_name("released"), out.parent, dirs_exist_ok=True)
    files = {out: True, out.with_name(".labels.jsonl.unfinished"): False}
    before = {path: path.read_bytes() for path in files}
    text = out.with_name("text.txt").read_bytes().decode()
    client = Client(review([*tagged("text.txt", text, {})]))
    keys = [row["key"] for row in client.view()["rows"] if row["status"] != "new"]
    shown = {own["id"]: own for own in (client.sentence(key=key, step=0) for key in keys)}
    assert len(shown) == 7
    for path, finished in files.items():
        for record in map(json.loads, before[path].splitlines()):
            sentence = shown[record["id"]]
            assert sentence["spans"] == [{"checked": True} | span for span in record["spans"]]
            assert sentence["finished"] == finished
            assert client.save(sentence).status_code == 200
    assert {path: path.read_bytes() for path in files} == before


def test_labels_that_were_saved_under_the_older_cuts_part_a_sentence(out, review, saved):
    def client(model):
        read = excerpts(
            [Document("a", passages_from_text(["Go to Apt. 4 with Anna. Eat Apt. 5."]))]
        )
        return Client(review([*unfiltered(Runner.load(model, TagSettings()), read)]))

    newer = saved.with_name("v3.tagger")
    assert client(newer).texts() == ["Go to Apt. 4 with Anna.", "Eat Apt. 5."]
    older = client(saved)
    assert older.save(sentence := older.sentence(words="Anna"), finished=True).status_code == 200
    assert client(newer).texts() == ["Go to Apt.", "4 with Anna.", "Eat Apt. 5."]
    shown = client(newer).sentence(words="Anna")
    assert (shown["finished"], shown["key"]) == (True, sentence["key"])


def test_one_file_has_one_review_at_a_time(out):
    with open_decisions(out), pytest.raises(InputError, match="another review"):
        open_decisions(out).__enter__()
    with open_decisions(out), pytest.raises(InputError, match="another command"):
        reserved(out, force=False).__enter__()
    assert not [*out.parent.iterdir()]


def test_labels_can_be_their_own_input(out, review, saved):
    text = "Anna came. Clara left."
    out.write_text(json.dumps({"id": 1, "text": text, "spans": []}), encoding="utf-8")
    reading = Reading("auto", None, "utf-8")
    documents = read_documents(Source(iter([out.read_bytes()]), "labels"), reading, pytest.fail)
    view = Client(review(Tagger(saved)._tagged(documents))).view()
    assert (view["total"], view["finished"], view["sentence"]["spans"]) == (1, 1, [])

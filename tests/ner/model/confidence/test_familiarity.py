import json

import pytest

from symbnn_apps.ner._corpora.sentences import Sentence, in_pieces
from symbnn_apps.ner._corpora.training_set import Corpora, Corpus
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords

UNLIKE = {
    "german": "Der Zug nach Hamburg fuhr gestern mit zwanzig Minuten Verspätung ab, weil eine "
    "Weiche eingefroren war. Die Bahn bat ihre Fahrgäste um Geduld und verteilte heißen Tee. " * 2,
    "chinese": "昨天上午，市政府召开了新闻发布会，介绍了今年城市交通建设的主要进展和明年的计划。"
    * 12,
    "code": "def area(shape):\n    w, h = shape.size()\n    return max(0, w * h) / SCALE[2]\n" * 3,
    "table": "id,part,bin,count\n" + "".join(f"{n},Bolt M{n},R{n},{n * 7}\n" for n in range(20)),
}


@pytest.mark.parametrize("kind", UNLIKE)
def test_an_unfamiliar_document_gets_one_note(kind, symbnn, write, news):
    path = write(UNLIKE[kind] * 20, "other.txt")
    result = symbnn("ner", "tag", news, path, write("Zug nach Hamburg", "short.txt"))
    (line,) = result.err.splitlines()
    assert result.code == 0
    assert f"{path} is unlike the text that this model learned from" in line


def test_many_unfamiliar_documents_do_not_flood_and_strings_get_no_note(
    symbnn, write, tagger, capsys
):
    paths = [write(UNLIKE["german"], f"{n}.txt") for n in range(9)]
    assert len(symbnn("ner", "tag", *paths).err.splitlines()) == 5 + 1
    tagger.tag(UNLIKE["german"])
    assert not capsys.readouterr().err


def test_a_file_of_unfamiliar_records_gets_one_note(symbnn, write):
    path = write((json.dumps({"text": UNLIKE["german"]}) + "\n") * 3, "records.jsonl")
    (line,) = symbnn("ner", "redact", path, "--model", "fast").err.splitlines()
    assert f"{path} is unlike" in line


def test_a_script_without_spaces_becomes_familiar_unless_its_corpus_is_small():
    def corpus(text, count):
        tokens = text.split()
        return Corpus("", [in_pieces(Sentence(tokens, ["O"] * len(tokens), [], 0, 0))] * count, [])

    english, chinese = corpus("we have been to the market", 200), corpus("我们 去过 那个 市场", 100)
    tokens = 10 * chinese.sentences[0].tokens
    for count, expected in ((100, False), (3, True)):
        train = [english, chinese._replace(sentences=chinese.sentences[:count])]
        known = EverydayWords().extended(Corpora(train, [english], []))
        assert known.is_unfamiliar(*known.tally(tokens)) == expected

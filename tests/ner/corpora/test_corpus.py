import contextlib
import csv
import io
import itertools
import json
import zipfile

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus, read_texts
from symbnn_apps.ner._corpora.schemes import to_spans

TEXTS = ["Ann Lee left Rome. She flew home.", "It rains.", "Acme grew."]
SPANS = [[(0, 7, "PER"), (13, 17, "LOC")], [], [(0, 4, "ORG")]]
FOUND = [[("Ann Lee", "PER"), ("Rome", "LOC")], [], [], [("Acme", "ORG")]]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def entities(sentences):
    return [
        [(" ".join(s.tokens[start:end]), label) for start, end, label in to_spans(s.tags)]
        for s in sentences
    ]


@pytest.fixture
def read(write, capsys):
    """Gives the entities of each sentence in a file's content, and the notes."""

    def read_content(content):
        path = write(content if isinstance(content, str | bytes) else lines(content), "labels")
        return entities(read_corpus(path, Columns(), "utf-8")), capsys.readouterr().err

    return read_content


def ours(text, spans):
    return {"text": text, "spans": [{"start": a, "end": b, "label": c} for a, b, c in spans]}


def doccano(text, spans):
    return {"id": 1, "text": text, "label": spans, "Comments": []}


def doccano_relations(text, spans):
    found = [{"id": 1, "label": c, "start_offset": a, "end_offset": b} for a, b, c in spans]
    return {"id": 1, "text": text, "entities": found, "relations": []}


def pair(text, spans):
    return [text, {"entities": spans}]


def spacy_doc(text, spans):
    tokens = [{"id": 0, "start": 0, "end": len(text)}]
    groups = {"sc": [{"start": 0, "end": 2, "label": "X", "kb_id": ""}]}
    return {"text": text, "ents": ours(text, spans)["spans"], "tokens": tokens, "spans": groups}


def regions(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [c]} for a, b, c in spans]


def annotation(values, **fields):
    result = [{"value": v, "from_name": "ner", "to_name": "text", "type": "labels"} for v in values]
    others = [{"type": "relation", "labels": []}, {"value": {"choices": ["x"]}, "type": "choices"}]
    return {"id": 1, "result": result + others, "was_cancelled": False} | fields


def task(text, spans):
    data = {"title": "News", "body": text}
    return {"id": 1, "data": data, "annotations": [annotation(regions(text, spans))]}


def flat_task(text, spans):
    labelled = {"ner": regions(text, spans)} if spans else {}
    return {"text": text, "id": len(text), "annotator": 1, "annotation_id": 7} | labelled


def table(records):
    out = io.StringIO()
    writer = csv.DictWriter(out, sorted(records[0]))
    writer.writeheader()
    writer.writerows(r | {"ner": json.dumps(r["ner"])} if "ner" in r else r for r in records)
    return out.getvalue()


LAYOUTS = [
    lines,
    json.dumps,
    lambda records: json.dumps(records, indent=2),
    lambda records: "\ufeff\r\n" + lines(records).replace("\n", "\r\n\r\n"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "form", [ours, doccano, doccano_relations, pair, spacy_doc, task, flat_task]
)
def test_every_form_reads_alike(read, form, layout):
    assert read(layout([*map(form, TEXTS, SPANS)])) == (FOUND, "")


def test_pairs_may_be_wrapped_or_hold_tags(read):
    found, notes = read([{"classes": ["PER"], "annotations": [*map(pair, TEXTS, SPANS), None]}])
    assert found == FOUND
    assert "never labelled: 1 (first in record 4)" in notes
    tagged = ["Ann left", {"words": ["Ann", "left"], "entities": ["U-PER", "O"]}]
    assert read([tagged]) == ([[("Ann", "PER")]], "")


@pytest.mark.parametrize("form", [pair, spacy_doc])
def test_spacy_counts_characters(read, form):
    assert read([form("😀😀 A B C", [(5, 6, "X")])]) == ([[("B", "X")]], "")


@pytest.mark.parametrize("form", [task, flat_task])
@pytest.mark.parametrize(
    "path",
    [
        "/data/upload/7/9f-letter.txt",
        "/data/local-files/?d=my mail/1",
        "s3://mail/1",
        "upload/1.txt",
    ],
)
def test_tasks_that_hold_paths_are_refused(read, form, path):
    quoted = json.dumps([form("Ann left.", [(0, 3, "PER")])]).replace("Ann left.", path)
    quoted = quoted.replace('"title": "News", ', "")
    for export in (quoted, quoted.replace('"text": "Ann", ', "")):
        with pytest.raises(InputError, match=r"record 1: .* holds where its text is kept"):
            read(export)


def test_a_task_may_be_a_link(read):
    link = "https://example.org/a"
    assert read([task(link, [(0, len(link), "URL")])])[0] == [[(link, "URL")]]
    assert read([task(link, []), task("Ann", [(0, 3, "PER")])])[0] == [[], [("Ann", "PER")]]


def test_other_fields_hide_no_labels(read):
    records = [doccano(*pair) | {"spans": []} for pair in zip(TEXTS, SPANS, strict=True)]
    assert read(records) == (FOUND, "")
    split = [{"text": "So", "tokens": ["So"], "labels": []}, doccano("Ann", [[0, 3, "PER"]])]
    assert read(split) == ([[], [("Ann", "PER")]], "")
    assert read([{"tokens": ["Ann"], "tags": ["NNP"], "ner": ["B-PER"]}])[0] == [[("Ann", "PER")]]


def test_label_studios_table_and_conll(read):
    assert read(table([*map(flat_task, TEXTS, SPANS)])) == (FOUND, "")
    conll = "-DOCSTART- -X- O\nAnn -X- _ B-PER\nLee -X- _ I-PER\nleft -X- _ O\n"
    assert read(conll) == ([[("Ann Lee", "PER")]], "")


def test_each_record_is_a_document_and_knows_its_source(write):
    ids = ["a.txt:0-33", "a.txt:40-49", 7]
    path = write(lines(ours(*pair) | {"id": i} for i, *pair in zip(ids, TEXTS, SPANS, strict=True)))
    found = [(s.document, s.line, s.source) for s in read_corpus(path, Columns(), "utf-8")]
    assert found == [(0, 1, "a.txt"), (0, 1, "a.txt"), (1, 2, "a.txt"), (2, 3, "")]
    assert [[s[:3] for s in labelled.spans] for labelled in read_texts(path, "utf-8")] == SPANS
    assert read_texts(write("Ann B-PER\n"), "utf-8") is None


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "tags",
    [
        {"tags": ["B-PER", "I-PER", "O", "O"]},
        {"ner_tags": [1, 2, 0, 0], "tags": ["b-PER", "L-per", "o", "O"]},
        {"labels": ["PER", "PER", "O", "O"], "text": "Ann Lee left"},
    ],
)
def test_token_lists(read, layout, tags):
    record = {"tokens": ["Ann", "Lee", "", "left"]} | tags
    assert read(layout([record, record])) == ([[("Ann Lee", "PER")]] * 2, "")


def test_only_the_latest_finished_annotation_of_a_task_counts(read):
    text = "Ann left"
    early, late, skipped = (
        annotation(regions(text, [(0, 3, label)]), created_at=f"2024-01-0{day}")
        for day, label in enumerate("ABC", 1)
    )
    skipped["was_cancelled"] = True
    groups = [[late, skipped, early], [early | {"ground_truth": True}, late], [skipped], []]
    found, notes = read([{"data": {"text": text}, "annotations": own} for own in groups])
    assert found == [[("Ann", "B")], [("Ann", "A")]]
    assert "never labelled: 2 (first in line 3)" in notes
    assert "for its latest: 2" in notes
    rows = [flat_task(text, [(0, 3, x)]) | {"updated_at": x} for x in "BA"]
    assert read(rows)[0] == [[("Ann", "B")]]


@pytest.mark.parametrize("form", [ours, doccano, task])
@pytest.mark.parametrize(
    ("length", "unit"),
    [
        (len, ""),
        (lambda text: len(text.encode("utf-16-le")) // 2, "UTF-16"),
        (lambda text: len(text.encode()), "UTF-8"),
        (lambda text: len(regex.findall(r"\X", text)), "grapheme"),
        (lambda text: len(text.replace("\r\n", "\n")), "CRLF"),
    ],
)
def test_offsets_in_any_unit(read, form, length, unit):
    text = "👍🏽 Zoë Ray 😀😀 met\r\nthe great Acme"
    spans = [(text.index(w), text.index(w) + len(w), "X") for w in ("Zoë Ray", "Acme")]
    counted = [(length(text[:a]), length(text[:b]), c) for a, b, c in spans]
    record = form(text, counted)
    if form is task:
        values = [v | {"text": text[a:b]} for v, (a, b, _) in zip(regions(text, counted), spans)]  # noqa: B905
        record["annotations"] = [annotation(values)]
    found, notes = read([record])
    assert [entity for own in found for entity in own] == [("Zoë Ray", "X"), ("Acme", "X")]
    assert unit in notes if unit else not notes


def test_a_record_that_fits_two_units_follows_the_rest_of_its_file(read):
    either = "😀😀😀😀 Ann Bob"
    assert read([ours(either, [(9, 12, "X")])])[0] == [[("Bob", "X")]]
    assert read([doccano(either, [(9, 12, "X")])])[0] == [[("Ann", "X")]]
    records = [doccano(either, [(9, 12, "X")]), doccano("😀 Rome", [(2, 6, "X")])]
    assert read(records)[0] == [[("Bob", "X")], [("Rome", "X")]]


@pytest.mark.parametrize(
    ("text", "spans", "found", "note"),
    [
        ("in Berlin now", [(3, 8, "A")], [[("Berlin", "A")]], "whole tokens: 1 (first 'Berli' in"),
        ("in Berlin now", [(2, 10, "A")], [[("Berlin", "A")]], "trimmed of white space: 1"),
        ("in Berlin now", [(2, 3, "A"), (5, 5, "A")], [[]], "hold no word: 2"),
        ("in Berlin now", [(3, 9, "A"), (3, 9, "a")], [[("Berlin", "A")]], "counted once: 1"),
        ("Bank of Rome", [(8, 12, "B"), (0, 12, "A")], [[("Bank of Rome", "A")]], "another: 1"),
        ("Rome-Oslo", [(0, 4, "A"), (5, 9, "B")], [[("Rome", "A"), ("Oslo", "B")]], "in two: 2"),
        ("我住在北京市内", [(3, 5, "A")], [[("北京", "A")]], "in two: 1"),
        ("At Yahoo! Inc. Go", [(3, 14, "A")], [[("Yahoo ! Inc.", "A")]], "were joined: 1"),
        ("Ann Lee Ltd. It won.", [(0, 7, "A"), (4, 12, "B")], [[]], "two types: 1"),
        (
            "Ann won. Bo lost.",
            [(0, 3, "A"), (0, 3, "B"), (9, 11, "A")],
            [[("Bo", "A")]],
            "types: 1",
        ),
    ],
)
def test_faulty_spans_are_mended_or_left_out_with_a_count(read, text, spans, found, note):
    result, notes = read([ours(text, spans)])
    assert result == found
    assert note in notes
    assert len(notes.splitlines()) == 1


def test_a_span_follows_its_quote_only_where_that_is_unambiguous(read):
    span = {"start": 1, "end": 2, "text": "Rome", "label": "LOC"}
    found, notes = read([{"text": "in old Rome", "spans": [span]}])
    assert (found, "quote: 1" in notes) == ([[("Rome", "LOC")]], True)
    with pytest.raises(InputError, match="line 1: the text from 1 to 2 is not 'Rome'"):
        read([{"text": "in Rome or Rome", "spans": [span]}])


WORDS = st.sampled_from(
    ["Ann", "U.S.-led", "北京市", "don't", ".", " ", " ", "\n\n", "x-\ny", "\u200b"]
)


@settings(max_examples=150)
@given(st.lists(WORDS, max_size=12).map("".join), st.data())
def test_no_span_vanishes_without_a_note(tmp_path_factory, text, data):
    edges = st.tuples(*[st.integers(0, len(text))] * 2).map(sorted)
    spans = [(*pair, "A") for pair in data.draw(st.lists(edges, max_size=4))]
    path = tmp_path_factory.getbasetemp() / "spans.jsonl"
    path.write_text(lines([ours(text, spans), ours("fine", [])]), encoding="utf-8")
    with contextlib.redirect_stderr(io.StringIO()) as notes:
        sentences = read_corpus(path, Columns(), "utf-8")
    assert all(s.tokens and all(s.tokens) and len(s.tags) == len(s.tokens) for s in sentences)
    if "sentences left out" not in notes.getvalue():
        lost = regex.findall(r"(?:spans left out|repeated spans)[^:]*: (\d+)", notes.getvalue())
        assert sum(map(len, entities(sentences))) + sum(map(int, lost)) == len(spans)


def test_the_sign_of_a_mention_is_no_entity_of_its_own(read):
    found, notes = read("@ B-PER\nann B-PER\n@ B-ORG\nacme I-ORG\n@ B-LOC\nbo B-PER\n@ B-PER\n")
    kept = [("ann", "PER"), ("@ acme", "ORG"), ("@", "LOC"), ("bo", "PER"), ("@", "PER")]
    assert found == [kept]
    assert regex.fullmatch(r"note: .* lone @ signs read as O.*: 1 .*\n", notes)


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("admin.jsonl", "{}")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"tokens": ["Ann"], "ner_tags": [1]}], "line 1: the tags are numbers"),
        ([{"tokens": ["Ann"], "tags": ["1"]}], "the tags are numbers"),
        ([{"tokens": ["Ann", "Lee"], "tags": ["O"]}], "2 tokens and 1 tags"),
        ([{"tokens": ["Ann"]}], 'under "tokens" and "tags"'),
        ('[{"tokens": ["a", "b"], "tags": ["B-X", "?"]}]', r"record 1: '\?' is not a tag"),
        ([{"id": 1, "text": "Ann"}], "no record has been labelled"),
        ([{"text": "Ann", "spans": [], "answer": "reject"}], "no record has been labelled"),
        ([ours("Ann", []), ours("Ann", [(0, 4, "A")])], "line 2: .* not within 3 characters"),
        ([ours("Ann", [(-1, 3, "A")])], "not within"),
        ([ours("Ann", [(0, 3, 2)])], "the label 2 is a number"),
        ([ours("Ann", [(0, 2.5, "A")])], "is not a span"),
        ([{"text": "Ann", "label": "positive"}], "is not a span"),
        ([ours("Ann", []), ours(None, [])], 'line 2: has no string under "text"'),
        ([{"a": "Ann", "b": "Bo", "spans": []}], "which field holds the text"),
        ([ours(" ", [])], "holds no labelled text"),
        ('{"text": "a", "spans": []}\n{"text": "b"\n{"text": "c"}', "line 2 is not valid JSON"),
        ('[{"text": "a"},\n\n{"text" "b"}]', "line 3 is not valid JSON"),
        ("{'text': 'a'}", "line 1 is not valid JSON"),
        ('{"text": ' + "[" * 100_000, "too deep"),
        ('[["Ann", "Lee"]]', "record 1: expected an object"),
        ([pair("Ann", []), ["Bo"]], "line 2: expected an object"),
        ("DATA = [('Ann', {'entities': [(0, 3, 'A')]})]", "line 1 is not valid JSON"),
        ([{"text": "Ann", "spans": {"sc": []}}], 'holds groups of spans; put one .* "ents"'),
        ([["Ann", {"cats": {"news": 1}}]], "no record has been labelled"),
        ("[]", "holds no records"),
        ("```json\n" + lines([ours("Ann", [])]), "line 1 is not valid JSON"),
        ("annotator,annotation_id,text\n1,1,Ann\n", "no column holds Label Studio's spans"),
        (table([flat_task("Ann", [(0, 3, "A")])]) + "1,1,1\n", "record 2 has 3 cells, not 5"),
        (table([flat_task("Ann", [(0, 3, "A")])]) + "1,1,1,[{,Bo\n", "ner is no list of spans"),
        (zipped(), "is a zip archive"),
        (b"PAR1\0\xff", "is Parquet"),
        (b"%PDF-1.4\n\xff", "is a PDF"),
        ([ours("Ann", [(0, 3, "A")]) | doccano("Ann", [[0, 3, "B"]])], '"spans" and "label" give'),
        (
            [doccano("Ann", [[0, 3, "A"]]), ours("Bo", [(0, 2, "A")]) | doccano("Bo", [])],
            'line 2: "spans" and "label" give different spans',
        ),
    ],
    ids=itertools.count(),
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)

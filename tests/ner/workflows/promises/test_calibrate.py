import json
import re

import numpy as np
import pytest

from symbnn_apps.ner import Tagger, evaluate
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._workflows.promises.precision import find


def test_the_model_keeps_by_default_what_passes_its_threshold(labelled, records, tmp_path, write):
    out, new = tmp_path / "m", labelled(400, teams=0.5)
    options = ("--out", out, "--precision", 0.9, "--json")
    (report,) = records("calibrate", labelled(200, teams=0.5), *options)
    assert report["ece"] < report["ece_before"]
    before, after = evaluate(new), evaluate(new, out, labels=["PER", "LOC"])
    assert before["precision"] < 0.85 < 0.9 <= after["precision"]
    assert after["recall"] == pytest.approx(report["recall"], abs=0.1)
    assert evaluate(new, Tagger(out, min_confidence=0))["f1"] == before["f1"]

    model = load_model(out)
    assert model.threshold == report["threshold"] > 0
    assert all(np.array_equal(model.heads[0][k], v) for k, v in load_model(None).heads[0].items())
    text = write(
        "\n\n".join(f"John Smith said that {p} won ." for p in ("japan", "berlin")), "a.txt"
    )
    kept = records("tag", text, "--model", out)
    listed = records("tag", text, "--model", out, "--near-misses")
    assert [e for e in listed if not e.pop("near_miss")] == kept


def test_a_type_that_the_file_never_labels_is_left_out(labelled, symbnn, tmp_path, write):
    records = [*map(json.loads, labelled(40).read_text("utf-8").splitlines())]
    people = [own | {"spans": [own["spans"][0] | {"label": "Person"}]} for own in records]
    path, out = write("\n".join(map(json.dumps, people)), "people"), tmp_path / "m"
    result = symbnn("ner", "calibrate", path, "--model", "conll-fast", "--out", out, "--json")
    assert (json.loads(result.out)["found"], json.loads(result.out)["precision"]) == (40, 1)
    assert "has no LOC, MISC, ORG, unlike the model; those are not scored" in result.err
    assert Tagger(out).terms == Tagger("conll-fast").terms
    before, after = (Tagger(m).tag("John Smith flew to Berlin.") for m in ("conll-fast", out))
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True]


def test_no_label_has_a_say_in_its_own_documents_confidence(labelled, tagger):
    findings = find(tagger._runner, read_corpus(labelled(40, 0.5), Columns(), "utf-8"), None)
    own = findings.groups.document == 3
    changed = findings._replace(right=findings.right ^ own).held_out_confidence()
    same = changed == findings.held_out_confidence()
    assert same[own].all()
    assert not same.all()


def test_what_cannot_be_promised_is_refused_with_the_reason(labelled, records, refusal, tmp_path):
    command = ("calibrate", "--out", tmp_path / "m", "--labels", "PER,LOC")
    assert "too few: the model finds 10" in refusal(*command, labelled(5))
    line = refusal(*command, labelled(20), "--precision", 0.97)
    assert "cannot promise precision 0.97: the labels are too few" in line
    assert "Ask for less" in refusal(*command, labelled(20), "--precision", 1)
    assert not (tmp_path / "m").exists()
    offered = float(re.search(r"--precision (\S+) can be promised, at a recall of", line)[1])
    assert "cannot promise" in refusal(*command, labelled(20), "--precision", offered + 0.01)
    (report,) = records(*command, labelled(20), "--precision", offered, "--json")
    assert f"recall of {report['recall']:.2f}" in line

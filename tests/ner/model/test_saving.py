import json

import numpy as np
import pytest

from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps.ner import Tagger


@pytest.mark.parametrize("name", ["kitchen.tagger", "v3.tagger"])
def test_a_saved_model_predicts_as_it_did(saved, name):
    saved = saved.with_name(name)
    record = json.loads(saved.with_suffix(".json").read_text(encoding="utf-8"))
    found = Tagger(saved).tag(record["text"])
    assert [list(e[:4]) for e in found] == [e[:4] for e in record["entities"]]
    np.testing.assert_allclose(
        [e[4:] for e in found], [e[4:] for e in record["entities"]], atol=1e-3
    )


def test_a_model_of_format_3_keeps_its_cuts_terms_and_parent(saved):
    tagger, text = Tagger(saved.with_name("v3.tagger")), "Anna-made 汤面"
    assert [token.text for token in tagger.tokens(text)] == ["Anna", "-", "made", "汤", "面"]
    assert [token.text for token in Tagger(saved).tokens(text)] == ["Anna-made", "汤面"]
    assert (tagger.terms, tagger.parent) == ("CC0", "kitchen.tagger")


def test_a_model_of_format_2_keeps_its_clues_and_caution(saved):
    tagger = Tagger(saved.with_name("cautious.tagger"))
    for record in json.loads(saved.with_name("cautious.json").read_text(encoding="utf-8")):
        found = tagger.tag(record["text"])
        assert [list(e[:4]) for e in found] == [e[:4] for e in record["entities"]]
        np.testing.assert_allclose(
            [e[4:] for e in found], [e[4:] for e in record["entities"]], atol=1e-3
        )


def test_damaged_known_text_is_refused(saved, news, refusal, tmp_path):
    _, metadata, arrays = load_archive(saved.with_name("cautious.tagger"), "tagger", 2)
    arrays["known/centre"] = arrays["known/centre"][1:]
    save_archive(tmp_path / "model", "tagger", 2, metadata, arrays, compress=False)
    assert "damaged" in refusal("tag", news, "--model", tmp_path / "model")


def test_unusable_models(saved, news, write, refusal, tmp_path):
    def refused(kind="tagger", version=1, **changes):
        _, metadata, arrays = load_archive(saved, "tagger", 1)
        arrays |= {name.replace("__", "/"): change(arrays) for name, change in changes.items()}
        save_archive(tmp_path / "model", kind, version, metadata, arrays)
        return refusal("tag", news, "--model", tmp_path / "model")

    assert "is a saved regressor" in refused(kind="regressor")
    assert "upgrade tfp-symbnn" in refused(version=4)
    assert "damaged" in refused(codes=lambda arrays: arrays["codes"][1:])
    assert "damaged" in refused(weights__hashed=lambda arrays: arrays["weights/hashed"][:, 1:])
    assert "damaged" in refused(calibration=lambda arrays: arrays["calibration"] * float("nan"))
    for content in (b"", saved.read_bytes()[:-100]):
        assert "cut short" in refusal("tag", news, "--model", write(content, "short"))


@pytest.mark.parametrize("command", ["tag", "redact"])
@pytest.mark.parametrize("name", ["", "conll2003"])
def test_a_name_that_is_no_model_gets_the_list_of_models(refusal, news, command, name):
    assert "no such file; the bundled models are" in refusal(command, news, "--model", name)

import dataclasses

import numpy as np
import pytest

from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model, save_model
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._training.eight_bits import in_eight_bits


@pytest.fixture(scope="module")
def models(news):
    """A model on the fine grid, and in eight bits by the first half of the example."""
    model = load_model("conll-fast")
    heads = [{name: w for name, w in head.items() if name != "steps"} for head in model.heads]
    fine, words = dataclasses.replace(model, heads=heads), news.read_text("utf-8").split()
    sentence = Sentence(words[: len(words) // 2], [], [], 0, 1)
    return fine, in_eight_bits(fine, [Corpus("news", [sentence], model.labels)])


def test_eight_bits_change_little(models, news):
    passages, results = [*passages_from_text([news.read_text("utf-8")])], []
    for runner in (Runner(model, TagSettings()) for model in models):
        passes, spans = runner.find_spans(passages)
        results.append((passes.members[0].inputs.dtype, spans, runner.scores(passes, spans)))
    types, spans, (fine, coarse) = zip(*results, strict=True)
    assert types == (np.float32, np.uint8)
    np.testing.assert_array_equal(*spans)
    np.testing.assert_allclose(coarse, fine, atol=0.02)
    np.testing.assert_allclose(coarse[:, 2], fine[:, 2], rtol=0.3, atol=1e-5)


@pytest.mark.parametrize("bits", [0, 1])
def test_a_text_gets_the_same_alone_and_in_a_batch(models, bits, news, tmp_path):
    save_model(models[bits], tmp_path / "model", to_bundle=True)
    tagger, text = Tagger(tmp_path / "model"), news.read_text("utf-8")
    texts = ["Paris", *text.split(". "), text, text.upper(), "Oslo " * 600]
    assert [*tagger.tag_many(texts)] == [*map(tagger.tag, texts)]


@pytest.mark.parametrize("bits", [0, 1])
def test_numpy_stands_in_for_onnx_runtime(models, bits, news, monkeypatch):
    def results(passages):
        runner = Runner(models[bits], TagSettings())
        passes, spans = runner.find_spans(passages)
        return passes.logits, runner.scores(passes, spans), next(runner.network.draw_all(passes))

    passages = [*passages_from_text([news.read_text("utf-8")])]
    expected = results(passages)
    monkeypatch.setattr("symbnn_apps.ner._onnx.graph.onnxruntime", None)
    alone, more = results(passages), results([*passages, *passages_from_text(["Rome fell."])])
    for ours, theirs, batched, most in zip(alone, expected, more, (1e-4, 1e-4, 0.02), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=most)
        np.testing.assert_array_equal(ours, batched[: len(ours)])

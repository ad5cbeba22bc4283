import json
import pickle
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from scipy import special, stats

from symbnn_apps import InputError
from symbnn_apps.ner import Tagger, evaluate, train
from symbnn_apps.ner._encoders.transformer.encoder import Transformer, _threads
from symbnn_apps.ner._encoders.transformer.runtime import Runtime, windows
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.spelling import GLUE
from symbnn_apps.ner._text.tokenizer import passages_from_text

pytestmark = pytest.mark.xdist_group("tiny transformer")

TEXT = "Clara made lamb stew today."


def states(encoder, text):
    return encoder.encode(Batch.of([*passages_from_text([text])])).vectors


def textbook_bert(folder, pieces):
    """Returns every layer's states, as Devlin et al. (2019) define them."""
    w = {k.removeprefix("bert."): v for k, v in load_file(folder / "model.safetensors").items()}
    ids = [*map((folder / "vocab.txt").read_text("utf-8").split().index, pieces)]

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        return stats.zscore(x, 1) * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    kinds = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    x = sum(w[f"embeddings.{kind}_embeddings.weight"][rows] for kind, rows in kinds.items())
    layers = [norm(x, "embeddings")]
    for name in ("encoder.layer.0", "encoder.layer.1"):
        x = layers[-1]
        parts = (dense(x, f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        q, k, v = (part.reshape(len(ids), 4, 8) for part in parts)
        shares = special.softmax(np.einsum("ihd,jhd->hij", q, k) / np.sqrt(8), axis=2)
        read = np.einsum("hij,jhd->ihd", shares, v).reshape(x.shape)
        x = norm(x + dense(read, f"{name}.attention.output.dense"), f"{name}.attention.output")
        wide = dense(x, f"{name}.intermediate.dense")
        wide *= stats.norm.cdf(wide)
        layers.append(norm(x + dense(wide, f"{name}.output.dense"), f"{name}.output"))
    return layers


def test_glued_tokens_are_read_as_one_text_and_share_a_piece(tiny_bert):
    def encoded(*tokens):
        passage = Passage("", 0, [*tokens], [], [], [len(tokens)])
        return Transformer.named(tiny_bert).encode(Batch.of([passage]))

    whole, cut = encoded("Anna", "made", "soup"), encoded("Anna", f"ma{GLUE}", "de", "soup")
    np.testing.assert_array_equal(cut.vectors, whole.vectors[[0, 1, 1, 2]])
    assert (cut.traits != whole.traits[[0, 1, 1, 2]]).any(axis=1).tolist() == [0, 0, 1, 0]


def test_states_are_berts_averaged_over_each_words_pieces(tiny_bert):
    words = "we ate curry with Farid xyz Anna made soup nobody came to dinner David Lee ."
    pieces = ["[CLS]", *words.replace("xyz", "x ##y ##z").split(), "[SEP]"]
    layers = np.hstack(textbook_bert(tiny_bert, pieces)[1:])[1:-1]
    expected = np.vstack([layers[:5], layers[5:8].mean(axis=0), layers[8:]])
    found = states(Transformer.named(tiny_bert), words)
    # Each dimension has a shift and a scale of its own.
    assert stats.pearsonr(found.astype(float), expected).statistic.min() > 0.99


@given(st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=12), min_size=1, max_size=8))
def test_windows_hold_every_token_once_and_keep_sentences_whole(sentences):
    sizes, lengths = np.concatenate(sentences), [*map(len, sentences)]
    firsts, ends = zip(*windows(sizes, lengths, 30), strict=True)
    assert (*firsts, len(sizes)) == (0, *ends)
    assert np.add.reduceat(sizes, firsts).max() <= 30
    if max(map(sum, sentences)) <= 30:
        assert set(ends) <= set(np.cumsum(lengths))


@pytest.fixture(scope="module")
def cook(tiny_bert, kitchen, tmp_path_factory):
    out = tmp_path_factory.mktemp("cook") / "model"
    history = train(kitchen / "train", kitchen / "dev", out, encoder=tiny_bert, epochs=3)
    assert np.isfinite(history["elbo"]).all()
    return out


@pytest.fixture
def copy(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "copy")


@pytest.fixture
def nothing_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMBNN_CACHE", str(tmp_path / "cache"))


def test_a_tagger_on_a_transformer_learns_and_is_small(cook, kitchen):
    tagger = pickle.loads(pickle.dumps(Tagger(cook)))
    assert evaluate(kitchen / "dev", tagger)["f1"] > 0.95
    assert [e.text for e in tagger.tag(TEXT)] == ["Clara", "lamb stew"]
    assert all(e.epistemic > 0 for e in Tagger(cook, samples=1).tag(TEXT))  # The heads differ.


def test_adapting_learns_new_types_and_scores_each_head_on_its_own_part(
    cook, kitchen, write, symbnn, tmp_path
):
    own, dev = (
        write((kitchen / name).read_text("utf-8").replace("-dish", "-meal"), name)
        for name in ("train", "dev")
    )
    result = symbnn("ner", "train", own, "--init", cook, "--out", tmp_path / "m", "--epochs", 2)
    assert "only one of the 3 heads" in result.err
    tagger = Tagger(tmp_path / "m")
    assert tagger.labels == ["COOK", "meal"]
    assert evaluate(dev, tagger)["f1"] > 0.95


def test_no_text_is_cut_off_at_the_encoders_limit(cook):
    text = "we ate risotto with Farid " * 150 + "z" * 5_000 + " [SEP] . " + TEXT
    found = Tagger(cook).tag(text)
    assert [e.text for e in found].count("Farid") == 150
    assert [(e.start, e.end) for e in found][-1] == (len(text) - 16, len(text) - 7)


@settings(max_examples=25)
@given(st.lists(st.one_of(st.text(), st.sampled_from([TEXT, "\ud800", "\u0301"])), max_size=4))
def test_any_texts_get_the_same_alone_and_in_a_batch(cook, texts):
    tagger = Tagger(cook)
    found = list(tagger.tag_many(texts))
    assert found == [*map(tagger.tag, texts)]
    assert all(
        t[e.start : e.end] == e.text for t, own in zip(texts, found, strict=True) for e in own
    )


def test_an_interrupted_encoding_goes_on_where_it_stopped(tiny_bert, nothing_cached, monkeypatch):
    encoder, text = Transformer.named(tiny_bert), " ".join(f"Anna made {n}." for n in range(500))
    expected, calls, work = states(encoder, text), [], Runtime.states

    def fail_once(self, tokens, lengths):
        calls.append(tokens)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return work(self, tokens, lengths)

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(Runtime, "states", fail_once)
    with pytest.raises(KeyboardInterrupt):
        states(encoder.training(False), text)
    for _ in range(2):
        np.testing.assert_array_equal(states(encoder.training(False), text), expected)
    assert len(calls) == 4 + 1


def test_a_folder_serves_however_it_was_saved_but_not_with_other_weights(
    cook, copy, nothing_cached, write, records, refusal
):
    weights = load_file(copy / "model.safetensors")
    renamed = {k[5:].replace("LayerNorm.bias", "LayerNorm.beta"): v for k, v in weights.items()}
    save_file(renamed, copy / "model.safetensors")
    command = ["tag", write(TEXT, "a.txt"), "--model", cook, "--encoder", copy]
    assert [row["text"] for row in records(*command)] == ["Clara", "lamb stew"]
    weights["bert.encoder.layer.1.output.dense.bias"][0] += 1
    save_file(weights, copy / "model.safetensors")
    assert "not the encoder that this tagger was trained on" in refusal(*command)
    assert "reads word vectors" in refusal(*command[:2], *command[4:])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "t5"}), "of type t5; the types that can be"),
        ("config.json", "{", "has a damaged file"),
        ("model.safetensors", "cut", "has a damaged file"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("vocab.txt", None, "neither tokenizer.json nor vocab.txt"),
    ],
)
def test_unusable_folders(copy, file, content, message):
    (copy / file).unlink()
    if content:
        (copy / file).write_text(content, "utf-8")
    with pytest.raises(InputError, match=message):
        Transformer.named(copy)


def test_offline_or_without_the_libraries_one_line_says_what_to_do(
    nothing_cached, news, refusal, monkeypatch, tmp_path
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    line = refusal("tag", news, "--model", "accurate")
    assert "cannot download the encoder FacebookAI/roberta-base" in line
    assert "--encoder" in line and "--model fast" in line
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "pip install huggingface_hub" in refusal("tag", news, "--model", "multilingual")


def test_a_cache_that_cannot_be_written_is_named_with_the_remedy(tiny_bert, write, monkeypatch):
    monkeypatch.setenv("SYMBNN_CACHE", str(write("", "a file")))
    with pytest.raises(InputError, match=r"a file: .*set SYMBNN_CACHE"):
        Transformer.named(tiny_bert)


def test_a_model_of_format_2_tags_as_it_did(saved, tiny_bert):
    record = json.loads(saved.with_name("v2.json").read_text(encoding="utf-8"))
    tagger = Tagger(saved.with_name("v2.tagger"), encoder=tiny_bert)
    found = tagger.tag(record["text"])
    assert tagger._runner.model.threshold == 0.1
    assert [list(e[:4]) for e in found] == [e[:4] for e in record["entities"]]
    expected = [e[4:] for e in record["entities"]]
    np.testing.assert_allclose([e[4:] for e in found], expected, atol=0.02)  # Processors differ.


def test_another_encoder_is_refused_with_the_revision_to_get(tiny_bert, news, refusal):
    line = refusal("tag", news, "--model", "accurate", "--encoder", tiny_bert)
    assert "FacebookAI/roberta-base at revision e2da8e2" in line


@pytest.mark.parametrize(("cores", "limit", "threads"), [(1, "", 1), (3, "", 3), (3, "2", 2)])
def test_threads_follow_the_cores_that_the_process_may_use(monkeypatch, cores, limit, threads):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(cores)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert _threads() == threads

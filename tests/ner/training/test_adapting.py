import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats

from symbnn_apps.ner import Tagger, evaluate
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._settings import CONLL_TERMS, TagSettings, TrainSettings
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._training.examples import Examples
from symbnn_apps.ner._training.network.design import IN_CONTEXT
from symbnn_apps.ner._training.network.keras_heads import build_heads
from symbnn_apps.ner._training.network.keras_start import EarlierPosterior
from symbnn_apps.ner._training.step import chosen_step
from symbnn_apps.ner._training.warm_start import WarmStart


def test_a_new_type_is_learned_and_old_ones_stay(kitchen, symbnn, tmp_path):
    out = tmp_path / "model"
    options = [
        "--init",
        "conll-fast",
        "--terms",
        "Ours",
        "--out",
        out,
        "--epochs",
        5,
        "--logdir",
        tmp_path / "logs",
    ]
    result = symbnn("ner", "train", kitchen / "train", *options)
    assert result.code == 0
    assert "are held out" in result.err
    assert "take the place of PER" in result.err
    assert "comes under the terms of conll-fast: For research only" in result.err
    tagger = Tagger(out)
    assert (tagger.terms, tagger.parent) == (f"{CONLL_TERMS}; Ours", "conll-fast")
    assert load_model(out).cuts == load_model("conll-fast").cuts
    assert tagger.labels == ["COOK", "LOC", "MISC", "ORG", "dish"]
    assert evaluate(kitchen / "dev", tagger, labels=["COOK", "dish"])["f1"] > 0.9
    found = tagger.tag("Clara made risotto today. Reuters opened an office in Nairobi.")
    assert [e.label for e in found] == ["COOK", "dish", "ORG", "LOC"]


@pytest.mark.parametrize(
    ("scores", "entities", "step"),
    [
        ((0.8, 0.7, 0.6), 29, 0.5),
        ((0.8, 0.8, 0.83), 50, 0),
        ((0.8, 0.81, 0.83), 50, 0.5),
        ((0.8, 0.81, 0.83), 5_000, 1),
        ((0.4, 0.6, 0.8), 50, 1),
    ],
)
def test_the_step_grows_only_with_evidence(scores, entities, step):
    assert chosen_step(lambda at: scores[int(2 * at)], entities) == step


def test_labels_that_harm_the_dev_score_leave_the_weights_alone(kitchen, saved, write, symbnn):
    rows = (kitchen / "dev").read_text("utf-8")
    wrong = write(rows.replace("COOK", "?").replace("dish", "COOK").replace("?", "dish"))
    options = ["--init", saved, "--dev", kitchen / "dev", "--out", out := wrong.with_name("m")]
    result = symbnn("ner", "train", wrong, *options, "--epochs", 1)
    assert "gained nothing" in result.err
    for name, weights in load_model(saved).heads[0].items():
        np.testing.assert_array_equal(load_model(out).heads[0][name], weights)


def test_shared_types_keep_their_weights_under_the_files_spelling(write):
    corpus = write("Maria B-per\ntook O\naspirin B-DRUG\nin O\nBerlin O\n")
    model = load_model("conll-fast")
    start = WarmStart.of(model, Corpora.read([corpus], [corpus], Columns(), "utf-8"))
    assert (start.labels, start.added) == (["DRUG", "LOC", "MISC", "ORG", "per"], ["DRUG"])
    for part in ("output_kernel_mean", "output_bias_stddev"):
        kept = np.delete(start.heads[0][part], np.s_[1:5], axis=-1)
        np.testing.assert_array_equal(kept, model.heads[0][part])


def test_a_dev_file_may_hold_only_types_that_the_model_had(write, symbnn, refusal, tmp_path):
    drugs = write("he O\ntook O\naspirin B-DRUG\ntoday O\n")
    options = ["--init", "fast", "--out", tmp_path / "model", "--epochs", 1, "--dev"]
    planets = write("We O\nflew O\nto O\nMars B-PLANET\n", "planets")
    assert "that the model will have" in refusal("train", drugs, *options, planets)
    places = write("We O\nflew O\nto O\nOslo B-loc\n", "places")
    result = symbnn("ner", "train", drugs, *options, places)
    assert (result.code, "F1" in result.err, "too few held-out" in result.err) == (0, False, True)
    assert load_model(tmp_path / "model").training["dev_f1"] == 1


def test_a_head_learns_nothing_from_its_part_and_is_scored_on_nothing_else(kitchen, saved):
    corpora = Corpora.read([kitchen / "train"], [], Columns(), "utf-8")
    examples = Examples(corpora, load_model(saved).encoder, heads=3)
    model = build_heads(examples, IN_CONTEXT, TrainSettings(kl_weight=0.0))
    indices, targets, weights = (np.vstack(array) for array in examples.epoch(0, 0))

    def heads_moved(indices, targets, weights, part):
        is_in_part = ((weights > 0) == (examples.shares[part] > 0)).all(axis=-1, keepdims=True)
        weights = weights * is_in_part
        with tf.GradientTape() as tape:
            loss = model.compute_loss(indices, targets, model(indices, training=True), weights)
        gradients = tape.gradient(loss, [head.trainable_weights for head in model.members])
        return [bool(tf.linalg.global_norm(own) > 0) for own in gradients]

    assert heads_moved(indices, targets, weights, 0) == [True, True, True]
    assert heads_moved(indices, targets, weights, 2) == [True, False, True]
    assert heads_moved(*examples.dev(), 5) == [False, True, False]


def test_the_prior_is_the_earlier_posterior(saved):
    (head,) = load_model(saved).heads
    for part in ("kernel", "bias"):
        earlier = stats.norm(head[f"output_{part}_mean"], head[f"output_{part}_stddev"])
        draws = earlier.rvs((2, *earlier.mean().shape), random_state=0).astype(np.float32)
        found = EarlierPosterior(head, "output").log_prob(draws)
        np.testing.assert_allclose(found, earlier.logpdf(draws), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--scheme", "heavy"], "--scheme cannot go"), (["--embeddings", "x"], "bring their own")],
)
def test_what_cannot_go_with_init(kitchen, refusal, tmp_path, options, message):
    assert message in refusal(
        "train", kitchen / "train", "--init", "fast", "--out", tmp_path / "m", *options
    )


def start_on(write, *drugs):
    corpus = write("".join(f"he O\ntook O\n{drug} B-DRUG\ntoday O\n\n" for drug in drugs))
    corpora = Corpora.read([corpus], [corpus], Columns(), "utf-8")
    return WarmStart.of(load_model("conll-fast"), corpora)


def test_a_new_type_does_not_start_level_with_one_that_the_files_never_show(write):
    start = start_on(write, "aspirin")
    model = dataclasses.replace(start.model, labels=start.labels, heads=start.heads)
    passes, _ = Runner(model, TagSettings()).find_spans([*passages_from_text(["We flew to Oslo"])])
    drug, place = special.softmax(passes.logits[-1])[1:9].reshape(2, 4).sum(axis=1)
    assert drug < 0.01 * place


def test_a_type_stays_when_only_a_few_of_the_new_entities_look_like_it(write):
    start = start_on(write, "aspirin", "insulin", "codeine", "Margaret")
    assert start.labels == ["DRUG", "LOC", "MISC", "ORG", "PER"]

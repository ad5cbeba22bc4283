import errno
import re
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from symbnn_apps import InputError
from symbnn_apps._files.files import reserved
from symbnn_apps.ner import Tagger, evaluate, train
from symbnn_apps.ner._model.saving import load_model


@pytest.fixture
def arguments(kitchen, tmp_path):
    """A short `ner train` that writes `model` in the test's folder."""
    files = [kitchen / "train", "--dev", kitchen / "dev", "--embeddings", kitchen / "vectors"]
    return ["train", *files, "--out", tmp_path / "model", "--epochs", 2]


def test_own_labels_with_the_bundled_vectors_masks_and_early_stopping(kitchen, tmp_path):
    out, logs = tmp_path / "model", tmp_path / "logs"
    files = (kitchen / "train", kitchen / "dev", out)
    history = train(*files, epochs=30, patience=1, scheme="heavy", logdir=logs)
    assert len(history["val_f1"]) < 30
    assert evaluate(kitchen / "dev", Tagger(out))["f1"] == pytest.approx(max(history["val_f1"]))
    found = Tagger(out).tag("Today Boris Petrov made lamb stew.")
    assert [(e.text, e.label) for e in found] == [("Boris Petrov", "COOK"), ("lamb stew", "dish")]
    assert np.count_nonzero(load_model(out).heads[0]["hidden_kernel_stddev"] == 0) == 255 * 128

    np.testing.assert_allclose(history["elbo"], -np.add(history["nll"], history["kl"]), rtol=1e-4)
    logged = EventAccumulator(str(logs / "validation")).Reload().Tags()["tensors"]
    assert {"epoch_elbo", "epoch_f1"} <= set(logged)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["logs", "model"]


def test_accidents_keep_the_old_model_and_a_resume_ends_the_same(
    arguments, symbnn, refusal, tmp_path, monkeypatch
):
    model = tmp_path / "model"
    first = symbnn("ner", *arguments)
    assert (first.code, first.out) == (0, "")
    assert re.fullmatch(r"wrote .*: epoch \d, dev F1 [\d.]+\n", first.err)  # And no bar.
    uninterrupted = model.read_bytes()
    model.write_bytes(b"old")
    assert "--force" in refusal(*arguments)

    def interrupt(self, epoch, logs=None):
        if epoch == 1:
            raise KeyboardInterrupt

    def fill_disk(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("symbnn_apps.ner._training.best_epoch.KeepBest.on_epoch_begin", interrupt)
        assert symbnn("ner", *arguments, "--force").code == 130
    with monkeypatch.context() as patch:
        patch.setattr("symbnn_apps.ner._model.saving.save_archive", fill_disk)
        assert "No space left" in symbnn("ner", *arguments, "--force", "--resume").err
    assert model.read_bytes() == b"old"

    assert "other data" in symbnn("ner", *arguments, "--force", "--resume", "--seed", 1).err
    assert symbnn("ner", *arguments, "--force", "--resume").code == 0
    assert model.read_bytes() == uninterrupted
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.thorough
def test_mirrored_training_learns_and_is_quiet(arguments, kitchen, tmp_path):
    command = [
        sys.executable,
        "-m",
        "symbnn_apps",
        "ner",
        *arguments,
        "--epochs",
        1,
        "--strategy",
        "mirrored",
    ]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    lines = filter(None, result.stderr.splitlines())
    assert all(line.startswith("wrote ") for line in lines)
    assert evaluate(kitchen / "dev", Tagger(tmp_path / "model"))["f1"] > 0.9


def test_two_workers_train_and_only_the_chief_writes(arguments, kitchen, tmp_path, two_workers):
    options = ["--out", tmp_path / "model{worker}", "--logdir", tmp_path / "logs{worker}"]
    two_workers(
        "-m",
        "symbnn_apps",
        "ner",
        *arguments,
        *options,
        "--epochs",
        1,
        "--strategy",
        "multi-worker",
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["logs0", "model0"]
    assert evaluate(kitchen / "dev", Tagger(tmp_path / "model0"))["f1"] > 0.9


@pytest.mark.parametrize(
    ("train_text", "message"),
    [
        ("a O\nb O\n", "holds no entities"),
        ("a B-PLANET\n", "holds no entity of any type"),
        ("".join(f"w{i} B-T{i}\n" for i in range(201)), "201 types, and the limit is 200"),
    ],
    ids=["no entities", "other types", "too many types"],
)
def test_hopeless_corpora_are_refused(arguments, write, refusal, train_text, message):
    arguments[1] = write(train_text)
    assert message in refusal(*arguments)


def test_a_model_that_another_command_is_training_is_refused(kitchen, tmp_path):
    out = tmp_path / "model"
    with reserved(out, force=False), pytest.raises(InputError, match="another command is writing"):
        train(kitchen / "train", kitchen / "dev", out)


def test_a_resume_with_no_checkpoint_is_refused_before_any_encoding(kitchen, refusal, tmp_path):
    options = ["--encoder", kitchen, "--out", tmp_path / "model", "--resume"]
    assert "leave out --resume" in refusal("train", kitchen / "train", *options)

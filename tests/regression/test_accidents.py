import errno
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from symbnn_apps._files import archive
from symbnn_apps._files.files import reserved
from symbnn_apps._tables.training import network
from symbnn_apps._training.checkpoint import Checkpoint
from symbnn_apps.regression._loading import load_regressor

pytestmark = pytest.mark.xdist_group("regressor")

COMMAND = [sys.executable, "-m", "symbnn_apps", "regress"]
KILLED_AT_THE_FIRST_SAVE = """
import signal
from symbnn_apps._cli import main
from symbnn_apps._files import archive

def save_and_die(*args, save=archive.save_archive, **options):
    save(*args, **options)
    signal.raise_signal(signal.SIGKILL)

archive.save_archive = save_and_die
main()
"""


@pytest.fixture
def training(write, tmp_path):
    """The arguments of a short run over an existing model. Its few rows need no scoring run.

    The tests that train on it stand together, as only the last compiled model is kept.
    """
    table = write("x,y\n" + "".join(f"{n},{n * n / 7}\n" for n in range(16)))
    out = write("the previous model", "out.model")
    return ["train", table, "--target", "y", "--steps", "100", "--force", "--out", out]


def test_a_model_is_not_replaced_without_force(refused, training):
    assert "--force" in refused(*(argument for argument in training if argument != "--force"))
    assert "is an input" in refused(*training[:-1], training[1])
    assert training[-1].read_bytes() == b"the previous model"


def test_an_output_that_another_command_holds_is_refused(refused, training, tmp_path):
    with reserved(out := tmp_path / "new", force=False):
        assert "another command" in refused(*training[:-3], "--out", out)
        assert "another command" in refused("predict", "model", "table", "--out", out)


def test_after_ctrl_c_training_resumes_to_the_same_model(symbnn, training, monkeypatch, tmp_path):
    out, on_epoch_end = training[-1], Checkpoint.on_epoch_end

    def interrupt(self, epoch, logs=None):
        self._saved_at = -np.inf
        on_epoch_end(self, epoch, logs)
        if epoch == 2:  # Half way through the second round.
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "on_epoch_end", interrupt)
        assert symbnn("regress", *training).code == 130
    assert out.read_bytes() == b"the previous model"
    assert "other data or settings" in symbnn("regress", *training, "--resume", "--seed", 1).err
    assert symbnn("regress", *training, "--resume").code == 0
    assert symbnn("regress", *training[:-1], tmp_path / "whole.model").code == 0
    assert out.read_bytes() == (tmp_path / "whole.model").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_killed_mirrored_run_resumes_on_one_device(symbnn, training, tmp_path):
    out, arguments = training[-1], ["regress", *training, "--strategy", "mirrored"]
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_FIRST_SAVE, *arguments])
    assert killed.returncode == -signal.SIGKILL
    assert out.read_bytes() == b"the previous model"
    assert symbnn("regress", *training, "--resume").code == 0
    scores = symbnn("regress", "evaluate", out, training[1], "--json").out
    assert json.loads(scores)["rmse"] < 5  # The targets' sd is 10.


def test_a_diverged_model_is_not_saved(symbnn, training, monkeypatch):
    export = network.export
    monkeypatch.setattr(
        network,
        "export",
        lambda n: export(n)._replace(weights={k: a * np.nan for k, a in export(n).weights.items()}),
    )
    result = symbnn("regress", *training)
    assert result.code == 1 and "diverged" in result.err.splitlines()[-1]
    assert training[-1].read_bytes() == b"the previous model"


def test_a_full_disk_leaves_the_previous_model(trained, tmp_path, monkeypatch, write):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = write("the previous model", "out.model")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match=r"out\.model"):
        load_regressor(trained.model).save(out)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the previous model"]


def test_wrong_models_get_one_line(refused, trained, write, tmp_path):
    table, saved = trained.folder / "houses.csv", tmp_path / "saved.model"
    assert "No such file" in refused("predict", saved, table)
    assert "not a saved regressor" in refused("predict", table, table)
    assert "cut short" in refused("predict", write(trained.model.read_bytes()[:-200], "cut"), table)
    _, metadata, arrays = archive.load_archive(trained.model, "regressor", 3)
    for kind, version, kept, cause in (
        ("tagger", 1, arrays, "is a saved tagger"),
        ("regressor", 4, arrays, "upgrade"),
        ("regressor", 1, {}, "damaged"),
        ("regressor", 2, {}, "damaged"),
        ("regressor", 2, arrays, "damaged"),
        ("regressor", 3, {}, "damaged"),
        ("regressor", 3, arrays | {"member1/second": np.zeros(3)}, "damaged"),
        ("regressor", 3, arrays | {"changes1/first": np.zeros(3)}, "damaged"),
    ):
        archive.save_archive(saved, kind, version, metadata, kept)
        assert cause in refused("evaluate", saved, table)


def test_too_many_draws_are_refused(refused):
    assert "from 2 to 10000" in refused("predict", "m", "t", "--samples", 10_001)


def test_a_closed_pipe_ends_quietly(trained):
    arguments = [*COMMAND, "predict", trained.model, trained.folder / "houses.csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.thorough
def test_of_two_workers_only_the_chief_writes(two_workers, symbnn, training, tmp_path):
    options = ["--strategy", "multi-worker", "--logdir", tmp_path / "logs-{worker}"]
    out = tmp_path / "worker-{worker}.model"
    result = two_workers(*COMMAND[1:], *training[:-1], out, *options, "--steps", 40)
    assert result.stdout.count("16 rows") == 1
    written = {path.name for path in tmp_path.iterdir()} - {"table.csv", "out.model"}
    assert written == {"worker-0.model", "logs-0"}
    scores = symbnn("regress", "evaluate", tmp_path / "worker-0.model", training[1], "--json").out
    assert json.loads(scores)["rmse"] < 5  # The targets' sd is 10.

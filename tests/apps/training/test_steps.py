import keras
import numpy as np
import pytest
import tensorflow as tf

from symbnn_apps._training.checkpoint import Checkpoint
from symbnn_apps._training.monitored_fit import Monitor, fit
from symbnn_apps._training.schedule import Schedule
from symbnn_apps._training.steps import train, train_in_turn


def test_compiled_executions_and_reused_models_take_the_steps_of_plain_fit():
    x = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)

    def run(xla, start):
        layer = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(start))
        model = keras.Sequential([keras.Input((3,)), layer])
        schedule = Schedule(120, 16, 1e-2, 1e-3, xla=xla)
        train(model, "mse", (x, x[:, :1] ** 3), schedule, seed=0, monitor=Monitor(), kind="test")
        return layer.kernel.numpy()

    plain, other, reused = run(False, 1.0), run(True, -1.0), run(True, 1.0)
    np.testing.assert_allclose(reused, plain, atol=1e-5)
    assert np.abs(other - plain).max() > 0.5


def test_each_turn_has_its_own_start_rows_and_optimiser():
    def model(start):
        layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        built = keras.Sequential([keras.Input((1,)), layer])
        layer.kernel.assign([[start]])
        return built

    def slopes():
        return [own.get_weights()[0].item() for own in models]

    x, y = np.ones((4, 1), np.float32), np.float32([[9], [9], [-9], [-9]])
    models, seen = [model(0.0), model(1.0), model(2.0)], []
    train_in_turn(
        model(5.0),
        list(zip(models, np.array([[0, 1], [2, 3], [0, 1]]), strict=True)),
        "mae",
        (x, y),
        Schedule(100, 2, 0.02, 0.0),
        seed=0,
        monitor=Monitor(),
        kind="turns",
        before_turn=lambda turn, model: seen.append(slopes()),
    )
    # Under a constant gradient Adam moves by the sum of its rates, which is 1.01.
    assert slopes() == pytest.approx([1.01, -0.01, 3.01], abs=1e-3)
    np.testing.assert_allclose(seen, [[0, 1, 2], [1.01, 1, 2], [1.01, -0.01, 2]], atol=1e-3)


def test_a_used_log_folder_gets_a_note_unless_the_run_resumes(tmp_path, capsys):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    batch = tf.data.Dataset.from_tensors((tf.ones((2, 1)), tf.ones((2, 1))))

    def is_noted(logdir, epochs=1, resume=False):
        checkpoint = Checkpoint(tmp_path / "m", "run", resume=resume)
        monitor = Monitor(None, tmp_path / logdir, checkpoint)
        fit(model, lambda _: batch.repeat(), monitor, epochs=epochs, steps_per_epoch=1)
        return "already holds a run" in capsys.readouterr().err

    assert [is_noted("logs/a"), is_noted("logs"), is_noted("logs")] == [False, False, True]
    assert not is_noted("logs", epochs=2, resume=True)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_reaches_the_end_on_a_terminal_and_stays_out_of_logs(
    capsys, monkeypatch, is_terminal
):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", steps_per_execution=2)
    batches = tf.data.Dataset.from_tensors((tf.ones((2, 1)), tf.ones((2, 1)))).repeat()
    score = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(val_f1=0.5))
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    fit(model, lambda _: batches, Monitor("work"), epochs=3, steps_per_epoch=4, callbacks=[score])
    out, err = capsys.readouterr()
    assert out == ""
    assert ("12/12" in err and "val_f1=0.5" in err) if is_terminal else err == ""

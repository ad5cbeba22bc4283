"""Starting TensorFlow for a command: quietly, and on the devices or workers asked for."""

import contextlib
import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from symbnn_apps._files.errors import InputError


def start_tensorflow(strategy: str = "single") -> Any:
    """Imports TensorFlow without its log noise and returns a `tf.distribute.Strategy`.

    Commands call this before importing anything that imports TensorFlow. It sets environment
    variables, so functions meant for Python users do not call it.

    Args:
        strategy: "single", "mirrored" (every GPU, or two logical CPUs where there is none) or
            "multi-worker" (the cluster in `TF_CONFIG`).
    """
    if strategy == "multi-worker":
        _check_cluster()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with _standard_error_held():
        import tensorflow as tf

        has_gpu = bool(tf.config.list_physical_devices("GPU"))
    tf.get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)

    if strategy == "multi-worker":
        return tf.distribute.MultiWorkerMirroredStrategy()
    if strategy == "mirrored" and has_gpu:
        return tf.distribute.MirroredStrategy()
    if strategy == "mirrored":
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    return tf.distribute.get_strategy()


def is_chief(strategy: Any) -> bool:
    """Tells whether this process is the one that writes files and prints results."""
    return bool(strategy.extended.should_checkpoint) if strategy.cluster_resolver else True


def _check_cluster() -> None:
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        config["cluster"][config["task"]["type"]][config["task"]["index"]]
    except (LookupError, TypeError, ValueError):
        raise InputError(
            '--strategy multi-worker needs TF_CONFIG to hold JSON like {"cluster": {"worker": '
            '["HOST:PORT", "HOST:PORT"]}, "task": {"type": "worker", "index": 0}}'
        ) from None


@contextlib.contextmanager
def _standard_error_held() -> Iterator[None]:
    """Holds back what C++ code writes to standard error, and shows it only on a failure.

    The oneDNN notice obeys no log level, and turning oneDNN off slows training.
    """
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            os.dup2(original, 2)
            os.close(original)

"""Times a training step on two workers with a core each, beside one device with one core.

The workers run on loopback. The first also times the single device, in turns with the pair, so that
a slow spell of the machine falls on both. `workers.py mirrored` times two logical CPUs instead.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import contenders
import speed

TURNS = 5
STEPS_BY_ROWS = {
    "energy": {512: 20, 8192: 3},
    "tagger": {512: 20, 8192: 3},
    "wide": {512: 1, 2048: 1},
}


def trainer(strategy: Any, work: contenders.Workload) -> Callable[[int, int], float]:
    """Returns a function from rows and steps to the seconds of one step in `fit`."""
    import keras
    import tensorflow as tf

    from tfp_symbnn import MonteCarlo, mlp

    with strategy.scope():
        network = mlp(
            work.sizes,
            num_data=contenders.NUM_DATA,
            activation=work.activation,
            scheme="heavy",
            seed=0,
        )
        model = MonteCarlo(network, work.draws)
        model.compile("adam", contenders.keras_loss(work))

    def train(rows: int, steps: int) -> float:
        batches = tf.data.Dataset.from_tensor_slices(work.batch(rows)).batch(rows).cache().repeat()
        ticks = []
        clock = keras.callbacks.Callback()
        clock.on_train_batch_end = lambda *_, **__: ticks.append(time.perf_counter())
        model.fit(batches, steps_per_epoch=steps + 1, callbacks=[clock], shuffle=False, verbose=0)
        return (ticks[-1] - ticks[0]) / steps

    return train


def exchanger(strategy: Any, work: contenders.Workload) -> Callable[[], float]:
    """Returns a function that times the replicas' summing of as many numbers as a gradient."""
    import tensorflow as tf

    size = sum(2 * (a + 1) * b for a, b in zip(work.sizes, work.sizes[1:], strict=False))

    def summed() -> tf.Tensor:
        return tf.distribute.get_replica_context().all_reduce("SUM", tf.ones([size]))

    exchange = tf.function(lambda: strategy.run(summed), autograph=False)

    def run() -> float:
        exchange()  # Brings the workers level.
        start = time.perf_counter()
        exchange()
        return time.perf_counter() - start

    return run


def measure(name: str) -> None:
    from symbnn_apps._training.devices import is_chief, start_tensorflow

    if name == "multi-worker":
        index = json.loads(os.environ["TF_CONFIG"])["task"]["index"]
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])
    threads = "1" if name == "multi-worker" else "2"
    os.environ.update(dict.fromkeys(speed.THREAD_SETTINGS, threads))
    strategy = start_tensorflow(name)
    chief = is_chief(strategy)
    if chief:
        print("| Network | Rows | One device | Two | Half the rows | Gradients | Gain |")
        print("|---|--:|--:|--:|--:|--:|--:|")
    for network, sizes in STEPS_BY_ROWS.items():
        work = contenders.WORKLOADS[network]
        both, exchange = trainer(strategy, work), exchanger(strategy, work)
        one = trainer(start_tensorflow(), work) if chief else lambda *_: 0.0
        for rows, steps in sizes.items():
            turns = [
                (one(rows, steps), both(rows, steps), one(rows // 2, steps), exchange())
                for _ in range(TURNS)
            ]
            cells = [f"{1000 * statistics.median(t):,.1f}" for t in zip(*turns, strict=True)]
            gain = statistics.median(turn[0] / turn[1] for turn in turns)
            if chief:
                print(f"| {network} | {rows:,} | {' | '.join(cells)} | {gain:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        cluster = [sys.executable, Path(__file__).parents[1] / "cluster.py"]
        sys.exit(subprocess.run([*cluster, sys.executable, __file__, "multi-worker"]).returncode)

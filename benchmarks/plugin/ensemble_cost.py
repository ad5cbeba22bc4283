"""What `fit` costs for an `Ensemble` of four, as a multiple of what it costs for one member.

The two take turns, and the least CPU time counts.
"""

import time

import keras
import numpy as np

from tfp_symbnn import Ensemble, GaussianNLL, MonteCarlo, mlp

# Widths, rows in a batch, and steps in a turn.
CASES = [([8, 50, 50, 2], 32, 300), ([256, 256, 256, 10], 512, 60)]


def main() -> None:
    print("| Network | Batch | One member, CPU ms a step | Four ÷ one |\n|---|--:|--:|--:|")
    for sizes, batch, steps in CASES:
        x, y = (np.random.rand(batch * steps, sizes[end]).astype("float32") for end in (0, -1))
        members = [
            mlp(sizes, num_data=len(x), activation="tanh", scheme="heavy", seed=s) for s in range(5)
        ]
        models = MonteCarlo(members[0], 1), Ensemble(members[1:])
        for model in models:
            model.compile(keras.optimizers.Adam(), GaussianNLL(1.0))
        times = []
        for model in models * 3:
            start = time.process_time()
            model.fit(x, y, batch_size=batch, verbose=0)
            times.append(time.process_time() - start)
        one, four = np.reshape(times, (-1, 2)).min(axis=0)
        name = "-".join(map(str, sizes))
        print(f"| {name} | {batch} | {1000 * one / steps:.1f} | {four / one:.1f} |", flush=True)


if __name__ == "__main__":
    main()

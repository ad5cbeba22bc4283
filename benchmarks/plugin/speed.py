"""Times a training step beside its floor, and 1,000-draw prediction beside stock TFP.

The two contenders take turns, so that a slow spell of the machine falls on both. A time is the
median of the turns, and a ratio is the median of the ratios within each turn, with its quartiles.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys

import contenders

RIVALS = {"train": "floor", "predict": "stock_tfp"}
MOST_TURNS = 15
ENOUGH_SECONDS = 10  # No further turn starts once both have spent this long between them.
THREAD_SETTINGS = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}


def seconds_of_a_turn(process: subprocess.Popen[str]) -> float:
    print(file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        sys.exit(f"This failed; run it alone to see why: {' '.join(process.args)}")
    return float(line)


def measure(workload: str, task: str) -> list[list[float]]:
    """Returns each turn's seconds, ours and the rival's. The first turn traces, and is left out."""
    with contextlib.ExitStack() as stack:
        processes = []
        for name in ("symbnn", RIVALS[task]):
            command = [sys.executable, contenders.__file__, name, workload, task]
            processes.append(stack.enter_context(subprocess.Popen(command, text=True, **PIPES)))
        turns: list[list[float]] = []
        while len(turns) <= MOST_TURNS and sum(map(sum, turns[1:])) < ENOUGH_SECONDS:
            turns.append([seconds_of_a_turn(process) for process in processes])
    return turns[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads = list(contenders.WORKLOADS)
    parser.add_argument("task", nargs="?", choices=list(RIVALS), default="train")
    parser.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--threads", type=int, default=2, help="for each contender (default: 2)")
    args = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(args.threads)))

    print(f"| Network | Ours, ms | {RIVALS[args.task]}, ms | Ours ÷ that | Quartiles |")
    print("|---|--:|--:|--:|--:|")
    for workload in args.workloads:
        turns = measure(workload, args.task)
        steps = contenders.WORKLOADS[workload].steps if args.task == "train" else 1
        ours, theirs = (1000 * statistics.median(own) / steps for own in zip(*turns, strict=True))
        ratios = [own / other for own, other in turns]
        low, middle, high = statistics.quantiles(ratios * 2, method="inclusive")
        cells = f"{ours:,.2f} | {theirs:,.2f} | {middle:.2f} | {low:.2f}–{high:.2f}"
        print(f"| {workload} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

import _thread
import contextlib
import multiprocessing.util
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner._model import jobs


@pytest.fixture(autouse=True)
def workers_at_once(monkeypatch):
    monkeypatch.setattr(jobs, "_SECONDS_ALONE", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # So that what `--jobs` sets is undone.


def test_results_come_in_order_from_several_processes_and_few_are_held():
    read = []
    items = (read.append(number) or number for number in range(200))
    done = []
    for item, result in jobs.in_processes(eval, items, "{}, __import__('os').getpid()".format, 3):
        assert len(read) - item < 40
        done.append(result)
    assert [number for number, _ in done] == list(range(200))
    assert len({process for _, process in done}) > 1


def test_a_worker_that_dies_is_one_line():
    with pytest.raises(InputError, match="worker process ended early"):
        list(jobs.in_processes(eval, ["0", "__import__('os')._exit(1)"], str, 2))


def test_ctrl_c_lets_a_starting_worker_finish_starting(monkeypatch, capfd, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    spawn = multiprocessing.util.spawnv_passfds

    def spawn_then_interrupt(path, arguments, descriptors):
        process = spawn(path, arguments, descriptors)
        if "--multiprocessing-fork" in arguments:
            _thread.interrupt_main()  # As when the signal reaches a thread that does not block it.
            started.append(process)
        return process

    started = []
    monkeypatch.setattr(multiprocessing.util, "spawnv_passfds", spawn_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(jobs.in_processes(eval, ["0"] * 9, str, 2))
    with pytest.raises(ProcessLookupError):
        os.kill(started[0], 0)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options", [["--labels", "PER,ORG", "--near-misses", "--seed", "3"], ["--tokens"]]
)
def test_two_jobs_give_what_one_does(symbnn, write, news, tmp_path, options):
    lines = news.read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines):
        write(line, f"texts/{number:02}.txt")
    write(b"caf\xe9", "texts/03-bad.txt")
    command = ("ner", "tag", tmp_path / "texts", "--batch-size", "30", *options)
    one, two = symbnn(*command), symbnn(*command, "--jobs", "2")
    assert one.out.count("\n") > 5
    assert (two.code, two.out, two.err) == (1, one.out, one.err)


def alive_in_group(group):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, own = path.read_text(encoding="utf-8").rpartition(")")[2].split()[:3]
            found += [path] * (int(own) == group and state != "Z")
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_command(write, news, how):
    path = write(news.read_text(encoding="utf-8") * 5_000, "long.txt")
    command = [sys.executable, "-m", "symbnn_apps", "ner", "tag", path, "--jobs", "2"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, start_new_session=True, text=True) as process:
        while process.poll() is None and len(alive_in_group(process.pid)) < 3:
            time.sleep(0.02)  # Until there is a worker, besides Python's tracker of resources.
        if how == "kill":
            time.sleep(0.3)
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=120)[1]  # It ends when all have closed the pipe.
    if how == "kill":
        assert process.returncode == -signal.SIGKILL
    else:
        assert (process.returncode, errors) == (130, "symbnn: interrupted\n")

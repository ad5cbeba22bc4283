import errno
import io
import os
import signal
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest

from symbnn_apps import InputError
from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps._files.errors import printable
from symbnn_apps._files.files import atomic_write, check_writable, reserved


@pytest.mark.parametrize("accident", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_an_accident_leaves_the_old_file_and_no_litter(accident, tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(type(accident)) as raised, atomic_write(path) as stream:
        stream.write(b"new")
        raise accident
    assert getattr(raised.value, "filename", str(path)) == str(path)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["model"], b"old")


@pytest.fixture
def writer(tmp_path):
    """Another process, which has reserved `model` and is half way through writing it."""
    code = """if True:
        import select, signal
        from symbnn_apps._files.files import atomic_write, reserved
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup it is inherited as ignored.
        with reserved("model", force=True), atomic_write("model") as stream:
            stream.write(b"theirs")
            print("writing", flush=True)
            while not select.select([0], [], [], 0.02)[0]:
                pass
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == "writing\n"
        yield process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(number, writer, tmp_path):
    writer.send_signal(number)
    assert (writer.wait(60), os.listdir(tmp_path)) == (-number, [])


def test_an_output_that_another_command_holds_is_refused(writer, tmp_path):
    with pytest.raises(InputError, match="another command is writing"):
        reserved(tmp_path / "model", force=False).__enter__()
    writer.communicate("\n")
    assert (os.listdir(tmp_path), (tmp_path / "model").read_bytes()) == (["model"], b"theirs")


def test_force_waits_for_the_other_command(writer, tmp_path):
    release = threading.Timer(0.2, writer.communicate, ["\n"])
    release.start()
    with reserved(tmp_path / "model", force=True):
        assert (tmp_path / "model").read_bytes() == b"theirs"
    release.join()  # Before the fixture closes the pipes that it reads.


def test_a_killed_command_holds_nothing(writer, tmp_path):
    writer.kill()
    writer.wait()
    with reserved(tmp_path / "model", force=False):
        assert not (tmp_path / "model").exists()
    assert not list(tmp_path.glob("*.lock"))


def test_writing_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_bad_output_paths_are_refused(tmp_path):
    (tmp_path / "old").touch()
    check_writable(tmp_path / "old", force=True)
    for path, cause in [("old", "--force"), (".", "is a folder"), ("no/new", "no folder")]:
        with pytest.raises(InputError, match=cause):
            check_writable(tmp_path / path, force=False)


def test_an_archive_is_read_whole_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path, weights = tmp_path / "model", np.arange(20.0)
    save_archive(path, "tagger", 2, {"labels": ["PER"]}, {"weights": weights})
    whole = path.read_bytes()
    with pytest.raises(InputError, match="is a saved tagger, and this needs a regressor"):
        load_archive(path, "regressor", 2)
    with pytest.raises(InputError, match=r"format version 2 .* upgrade"):
        load_archive(path, "tagger", 1)

    for position in range(len(whole)):
        path.write_bytes(whole[:position])
        with pytest.raises(InputError, match="cut short or damaged"):
            load_archive(path, "tagger", 2)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x10]) + whole[position + 1 :])
        try:
            version, metadata, arrays = load_archive(path, "tagger", 2)
        except InputError:
            continue
        assert (version, metadata) == (2, {"labels": ["PER"]})
        np.testing.assert_array_equal(arrays["weights"], weights)


def test_loading_runs_no_code(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path, pickled = tmp_path / "model", io.BytesIO()
    save_archive(path, "tagger", 1, {}, {"weights": np.ones(1)})
    np.save(pickled, np.array([Marker()]), allow_pickle=True)
    with zipfile.ZipFile(path) as archive:
        manifest = archive.read("manifest.json")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", manifest)
        archive.writestr("weights.npy", pickled.getvalue())
    with pytest.raises(InputError):
        load_archive(path, "tagger", 1)
    assert not (tmp_path / "ran").exists()


def test_control_characters_are_escaped():
    assert printable("Zoë\x1b[2J\n\u202e") == "Zoë\\x1b[2J\\n\\u202e"

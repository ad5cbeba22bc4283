import hashlib
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import uci
from symbnn_apps._files.errors import InputError


def serve(server, tables, workbook):
    """Lays files out as the real hosts do, and returns the options that point to them."""
    for name, body in tables.items():
        folder = server.folder / uci.TABLES[name][0] / "data"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "data.txt").write_bytes(body)
    with zipfile.ZipFile(server.folder / "energy.zip", "w") as archive:
        archive.writestr(uci.WORKBOOK, workbook)
    return ["--tables-url", server.url, "--energy-url", f"{server.url}/energy.zip"]


def workbook(rows):
    stream = io.BytesIO()
    pd.DataFrame(np.ones((rows, 10))).to_excel(stream, index=False)
    return stream.getvalue()


@pytest.fixture
def one_table(monkeypatch):
    monkeypatch.setattr(uci, "TABLES", {"yacht": ("boats", hashlib.sha256(b"1 2\n").hexdigest())})


@pytest.mark.usefixtures("one_table")
def test_files_are_fetched_once(server, tmp_path):
    out = tmp_path / "uci"
    uci.main([str(out), *serve(server, {"yacht": b"1 2\n"}, workbook(768))])
    uci.main([str(out), *serve(server, {"yacht": b"changed"}, b"changed")])
    assert (out / "yacht.txt").read_bytes() == b"1 2\n"
    assert pd.read_excel(out / uci.WORKBOOK).shape == (768, 10)


@pytest.mark.usefixtures("one_table")
@pytest.mark.parametrize(
    ("tables", "cause", "written"),
    [
        ({}, "cannot download", []),
        ({"yacht": b"1 3\n"}, "SHA-256", []),
        ({"yacht": b"1 2\n"}, "768 rows", ["yacht.txt"]),
    ],
)
def test_wrong_files_are_not_written(server, tmp_path, tables, cause, written):
    with pytest.raises(InputError, match=cause):
        uci.main([str(tmp_path / "uci"), *serve(server, tables, workbook(5))])
    assert [path.name for path in (tmp_path / "uci").iterdir()] == written


def test_the_real_tables_pass_the_checks(server, tmp_path, data_dir):
    tables = {name: (data_dir / "uci" / f"{name}.txt").read_bytes() for name in uci.TABLES}
    options = serve(server, tables, (data_dir / "uci" / uci.WORKBOOK).read_bytes())
    uci.main([str(tmp_path / "uci"), *options])
    assert len(list((tmp_path / "uci").iterdir())) == 9

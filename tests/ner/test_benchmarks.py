import runpy
from pathlib import Path

SHARED = Path(__file__).parents[2] / "benchmarks" / "ner" / "_shared.py"


def test_runs_are_reused_only_for_the_same_code_and_data(write, tmp_path):
    copy = write(SHARED.read_bytes(), "benchmarks/ner/_shared.py")
    recipe_folder = runpy.run_path(str(copy))["recipe_folder"]

    def folder(code, data):
        write(code, "apps/symbnn_apps/ner/_training/fit.py")
        return recipe_folder(tmp_path / "runs", write(data))

    first = folder("RATE = 1", "a O")
    assert folder("RATE = 1", "a O") == first
    assert len({first, folder("RATE = 2", "a O"), folder("RATE = 1", "b O")}) == 3

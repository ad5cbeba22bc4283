"""The applications run from an installation, far from the checkout.

The environments of the wheel and the git URL borrow this one's dependencies; `.ci/versions`
installs those too. The one without TensorFlow is made by the manual's own commands.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
SOURCES = ["pyproject.toml", "README.md", "LICENSE", "NOTICE", "symbnn_core", "tfp_symbnn", "apps"]
SOURCES += ["requirements-light.txt"]
REGRESSION, CLASSIFICATION = (
    ROOT / "tests" / own / "saved" for own in ("regression", "classification")
)
TEXT = "They flew from Paris to Tokyo on Monday."


def run(*command, status=0, **options):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), variables["PATH"]])
    command = list(map(str, command))
    result = subprocess.run(command, capture_output=True, text=True, env=variables, **options)
    if result.returncode and re.search("cannot download|Failed to establish", result.stderr):
        pytest.skip("PyPI or Hugging Face cannot be reached")
    assert result.returncode == status, result.stderr
    return result


def pip(python, command, *args):
    run(python, "-m", "pip", command, "--no-deps", "--no-index", "--no-build-isolation", *args)


def modules(package):
    return {path.relative_to(package) for path in package.rglob("*.py")}


def copy_of_the_project(folder):
    source, ignore = folder / "source", shutil.ignore_patterns("__pycache__", "*.egg-info")
    source.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=ignore)
        else:
            shutil.copy(ROOT / name, source / name)
    return source


def requirement(kind, folder):
    source = copy_of_the_project(folder)
    if kind == "wheel":
        pip(sys.executable, "wheel", "--wheel-dir", folder, source)
        (wheel,) = folder.glob("*.whl")
        assert wheel.stat().st_size < 45e6
        return wheel
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", "-c", "core.compression=0", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def names(tagged):
    return [json.loads(line)["text"] for line in tagged.stdout.splitlines()]


@pytest.mark.xdist_group("real encoder")  # Its tests share the converted encoders.
@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_both_applications_run_quietly_from_an_installation(kind, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    pip(environment / "bin/python", "install", "--ignore-installed", requirement(kind, tmp_path))
    installed = {path.name for path in packages.iterdir() if "." not in path.name}
    assert installed == {"symbnn_apps", "symbnn_core", "tfp_symbnn"}
    for package in (ROOT / "apps" / "symbnn_apps", ROOT / "symbnn_core", ROOT / "tfp_symbnn"):
        assert modules(packages / package.name) == modules(package)
    (info,) = packages.glob("tfp_symbnn-*.dist-info")
    assert "AND LicenseRef-Reuters-Research-Only" in (info / "METADATA").read_text("utf-8")
    assert "RESEARCH USE ONLY" in (info / "licenses" / "NOTICE").read_text("utf-8")

    def symbnn(*arguments, **options):
        return run(environment / "bin/symbnn", *arguments, cwd=tmp_path, **options)

    tagged = symbnn("ner", "tag", input=TEXT)
    assert (names(tagged), tagged.stderr) == (["Paris", "Tokyo", "Monday"], "")

    if kind == "git":  # It has the wheel's modules, as checked above, so one training is enough.
        model, rows = REGRESSION / "v2.model", REGRESSION / "v2_rows.csv"
        found = symbnn("regress", "predict", model, rows, "--unknown=average")
        assert len(found.stdout.splitlines()) == 7
    else:
        rows = "".join(f"{x},{2 * x + x % 3}\n" for x in range(60))
        (tmp_path / "t.csv").write_text(f"x,y\n{rows}", encoding="utf-8")
        trained = symbnn("regress", "train", "t.csv", "--target=y", "--out=model", "--steps=100")
        notes = {line.split()[0] for line in trained.stderr.splitlines() if line.strip()}
        notes.discard("warning:")  # On a line, the linear baseline may win.
        assert notes == {"saved"}, trained.stderr  # No progress bar reaches a redirected log.
        scores = symbnn("regress", "evaluate", "model", "t.csv", "--json")
        assert json.loads(scores.stdout)["rmse"] < 8

    assert names(symbnn("ner", "tag", "--model=accurate", input=TEXT)) == [
        "Paris",
        "Tokyo",
        "Monday",
    ]
    tagged = symbnn("ner", "tag", "--model=multilingual", input="Ana Sousa voou para Lisboa.")
    assert names(tagged) == ["Ana Sousa", "Lisboa"]


def test_the_light_requirements_keep_the_bounds_of_the_full_ones():
    lines = (ROOT / "requirements-light.txt").read_text("utf-8").splitlines()
    light = {Requirement(line) for line in lines if not line.startswith("#")}
    assert light < set(map(Requirement, metadata.requires("tfp-symbnn")))


IN_PYTHON = """
import sys, pandas
from symbnn_apps import ner
from symbnn_apps.classification import BayesianClassifier
from symbnn_apps.regression import BayesianRegressor

print(ner.Tagger().tag("They flew to Paris.")[0].text)
for kind, model, rows in [(BayesianRegressor, *sys.argv[1:3]), (BayesianClassifier, *sys.argv[3:])]:
    print(kind.load(model).predict_frame(pandas.read_csv(rows)).columns[0])
for code in [
    "BayesianRegressor().fit([[0], [1]], [0, 1])",
    "BayesianClassifier().fit([[0], [1]], [0, 1])",
    "ner.train('absent', None, 'out')",
    "import tfp_symbnn",
    "ner.evaluate('absent')",
    "import symbnn_apps.spark",
]:
    try:
        exec(code)
    except ImportError as error:
        print(error)
"""


def test_the_install_without_tensorflow(symbnn, tmp_path):
    manual = (ROOT / "docs" / "deploying.md").read_text("utf-8").split("## Without TensorFlow")[1]
    source = copy_of_the_project(tmp_path)
    run("bash", "-ec", re.search(r"```sh\n(.*?)```", manual, re.S)[1], cwd=source)
    folder = source / "light"

    def light(*arguments, **options):
        return run(folder / "bin/symbnn", *arguments, cwd=tmp_path, **options)

    assert names(light("ner", "tag", input=TEXT)) == ["Paris", "Tokyo", "Monday"]
    files = {
        "regress": [REGRESSION / "v2.model", REGRESSION / "v2_rows.csv"],
        "classify": [CLASSIFICATION / "v2.model", CLASSIFICATION / "rows.csv"],
    }
    for name, own in files.items():
        command = name, "predict", *own, "--unknown=average"
        outputs = light(*command).stdout, symbnn(*command).out
        pd.testing.assert_frame_equal(*map(pd.read_csv, map(io.StringIO, outputs)), rtol=1e-4)

    everything = "which is not installed; in the project's folder, run: pip install ."
    for name, *options in (["ner"], ["regress", "--target=y"], ["classify", "--target=y"]):
        refused = light(name, "train", "absent", "--out=model", *options, status=1)
        assert (
            refused.stderr == f"symbnn: error: symbnn {name} train needs tensorflow, {everything}\n"
        )
    for command, remedy in [
        (["review", "absent", "--out=labels.jsonl"], "pip install flask"),
        (["tag", "--model=accurate", "absent"], "onnxruntime safetensors tokenizers"),
    ]:
        (line,) = light("ner", *command, status=1).stderr.splitlines()
        assert line.endswith(remedy)

    arguments = [path for own in files.values() for path in own]
    printed = run(folder / "bin/python", "-c", IN_PYTHON, *arguments, cwd=tmp_path).stdout
    assert printed.splitlines() == [
        *("Paris", "loss_mean", "kind_class"),
        *(f"{p} needs tensorflow, {everything}" for p in ("fit", "fit", "training", "tfp_symbnn")),
        "evaluating needs seqeval, which is not installed; run: pip install seqeval",
        f'symbnn_apps.spark needs pyspark, {everything[:-1]}".[spark]"',
    ]
    assert int(run("du", "-sk", folder).stdout.split()[0]) * 1024 < 400e6

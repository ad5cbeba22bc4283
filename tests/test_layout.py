"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
APPLICATIONS = [f"symbnn_apps.{name}" for name in ("ner", "regression", "classification")]


def imported_names(path):
    """Yields each import's full name: `a.b.c` for `from a.b import c`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


SOURCES = {
    ".".join(path.relative_to(package.parent).with_suffix("").parts): path
    for package in (ROOT / "symbnn_core", ROOT / "tfp_symbnn", ROOT / "apps" / "symbnn_apps")
    for path in package.rglob("*.py")
}
IMPORTS = {module: list(imported_names(path)) for module, path in SOURCES.items()}


@pytest.mark.parametrize(
    ("inside", "forbidden"),
    [
        ("symbnn_core", ("tensorflow", "keras", "tfp_symbnn", "symbnn_apps")),
        ("tfp_symbnn", ("symbnn_apps",)),
        ("tfp_symbnn._layers", ("tfp_symbnn._posteriors", "tfp_symbnn._symmetry")),
        (("tfp_symbnn._layers", "tfp_symbnn._posteriors"), ("tfp_symbnn._prediction",)),
        ("symbnn_apps", ("tfp_symbnn._",)),
        (("symbnn_apps._files", "symbnn_apps._training", "symbnn_apps._tables"), APPLICATIONS),
        (("symbnn_apps._", *APPLICATIONS), ("pyspark", "symbnn_apps.spark")),
        *((own, {*APPLICATIONS, "symbnn_apps._cli"} - {own}) for own in APPLICATIONS),
    ],
)
def test_a_folder_does_not_import(inside, forbidden):
    found = [(m, name) for m, names in IMPORTS.items() if m.startswith(inside) for name in names]
    assert found
    assert [pair for pair in found if pair[1].startswith(tuple(forbidden))] == []


def test_no_modules_import_each_other():
    graph = {
        module: {own for name in names for own in (name, name.rpartition(".")[0]) if own in SOURCES}
        for module, names in IMPORTS.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_every_folder_says_what_it_is():
    inits = [path for path in SOURCES.values() if path.name == "__init__.py"]
    assert [p for p in inits if not ast.get_docstring(ast.parse(p.read_text("utf-8")))] == []

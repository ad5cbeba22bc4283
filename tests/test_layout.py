"""Imports run one way, a name has one meaning, and the source stays small."""

import ast
import collections
import graphlib
import itertools
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
APPLICATIONS = [f"symbnn_apps.{name}" for name in ("ner", "regression", "classification")]


def imported_names(tree):
    """Yields each import's full name: `a.b.c` for `from a.b import c`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


SOURCES = {
    ".".join(path.relative_to(package.parent).with_suffix("").parts): path
    for package in (ROOT / "symbnn_core", ROOT / "tfp_symbnn", ROOT / "apps" / "symbnn_apps")
    for path in package.rglob("*.py")
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in SOURCES.items()}
IMPORTS = {module: list(imported_names(tree)) for module, tree in TREES.items()}


def own_imports():
    """Yields each module with one of ours that it imports. A folder stands for its `__init__`."""
    for module, names in IMPORTS.items():
        for name in names:
            parent = name.rpartition(".")[0]
            choices = (name, f"{name}.__init__", parent, f"{parent}.__init__")
            if own := next((choice for choice in choices if choice in SOURCES), None):
                yield module, own


def ring_among(pairs):
    """Returns a ring among (importer, imported) pairs, or None.

    An import counts between the two entries, files or folders, at which their paths part.
    """
    graph = collections.defaultdict(set)
    for pair in pairs:
        paths = [name.split(".") for name in pair]
        depth = 1 + sum(itertools.takewhile(bool, map(str.__eq__, *paths)))
        importer, imported = (".".join(path[:depth]) for path in paths)
        graph[importer] |= {imported} - {importer}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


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


def test_no_files_or_folders_import_each_other():
    assert ring_among([("p.a.x", "p.b.x"), ("p.b.y", "p.a.y")])  # No ring of files, but of folders.
    assert ring_among(own_imports()) is None


def test_only_the_loader_beside_it_imports_what_older_formats_need():
    importers = collections.defaultdict(set)
    for module, own in own_imports():
        if "._older." in own and "._older." not in module:
            importers[own.partition("._older.")[0]].add(module)
    assert importers
    for folder, modules in importers.items():
        assert [module.rpartition(".")[0] for module in modules] == [folder], modules


def test_no_two_classes_share_a_name():
    homes = collections.defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_no_folder_has_more_than_15_files():
    counts = collections.Counter(module.rpartition(".")[0] for module in SOURCES)
    assert {folder: count for folder, count in counts.items() if count > 15} == {}


def test_the_library_imports_tensorflow_only_in_its_back_end_and_exporters():
    users = {m for m, names in IMPORTS.items() for n in names if n.split(".")[0] == "tensorflow"}
    folders = {module.split(".")[1] for module in users if module.startswith("tfp_symbnn")}
    assert folders == {"_backend", "_export"}


def test_every_folder_says_what_it_is():
    folders = {module.rpartition(".")[0] for module in SOURCES}
    assert [name for name in folders if not ast.get_docstring(TREES[f"{name}.__init__"])] == []

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.sentences import labels_of
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._training.examples import Examples


def read(*train, dev=()):
    return Corpora.read(train, dev, Columns(), "utf-8")


def test_a_tenth_is_held_out_but_never_a_types_only_example(write):
    rows = [f"we O\nmet O\nperson{n} B-PER\n" for n in range(200)]
    corpora = read(write("\n".join([*rows, "in O\nOslo B-LOC\n"])))
    (train,), (dev,) = corpora.train, corpora.dev
    assert len(dev.sentences) in range(20, 23)
    assert sorted(s.line for s in (*train.sentences, *dev.sentences)) == [*range(1, 802, 4)]
    assert (labels_of(train.sentences), dev.labels) == (["LOC", "PER"], ["LOC", "PER"])
    with pytest.raises(InputError, match="too few sentences"):
        read(write(rows[0]))


def test_a_files_outside_allows_only_the_types_that_it_never_labels(write):
    both = write("Anna B-PER\nin O\nOslo B-LOC\n", "a.conll")
    people, none = write("Anna B-per\nin O\nOslo O\n", "b.conll"), write("so O\nit O\n", "c.conll")
    corpora = read(both, people, none, dev=[both, people, both])
    assert corpora.labels == ["LOC", "PER"]
    examples = Examples(corpora._replace(dev=corpora.train), load_model(None).encoder)
    rows = examples.dev()
    allowed = [
        row.nonzero()[0].tolist() for row in examples.allowed[rows.targets[rows.weights > 0]]
    ]
    anna, outside, oslo, outside_or_a_place = [8], [0], [4], [0, 1, 2, 3, 4]
    assert allowed == [anna, outside, oslo, anna, *[outside_or_a_place] * 2, outside, outside]


def test_each_head_holds_out_a_part_of_its_own_unless_there_are_too_few(write):
    rows = [f"we O\nmet O\nperson{n} B-PER\n" for n in range(200)]
    shared, held = read(write("\n".join(rows))).parts(3)
    lines = [[s.line for s in corpus.sentences] for (corpus,) in (shared, *held)]
    assert sorted(line for own in lines for line in own) == [*range(1, 800, 4)]
    assert all(len(own) in range(16, 23) for own in lines[1:]) and len(held) == 3
    few = read(write("\n".join(rows[:2])))
    assert few.parts(3) == (few.train, [few.dev])
    given = read(write("\n".join(rows)), dev=[write(rows[0], "dev")])
    assert given.parts(3) == (given.train, [given.dev])

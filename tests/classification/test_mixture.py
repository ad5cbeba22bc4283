import dataclasses

import numpy as np
import pytest
from scipy import special
from table_fixtures import linear_network

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.frames import array_table
from symbnn_apps._tables.schema.columns import UNKNOWN
from symbnn_apps._tables.schema.training_set import training_set
from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble, fit_posterior
from symbnn_apps.classification._forest import Forest
from symbnn_apps.classification._linear import Logistic
from symbnn_apps.classification._mixture import boosted, fit_forest
from symbnn_apps.classification._model import ClassificationModel, load_classifier


def labelled(logit, rows=600):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(-2, 2, (rows, 2)), rng.integers([3, 2], size=(rows, 2))])
    truth = special.expit(logit(*x.T[[0, 1, 3]]))
    table = array_table("table", np.column_stack([x, rng.random(rows) < truth]))
    return training_set(table, table, ["4"], categorical=["2", "3"], classes=True), truth


def pilot_of(data, probabilities):
    """The verdicts of networks that give these probabilities to class 1, on the first 600 rows."""
    return dict(enumerate(np.log(np.where(data.y[:, 0], probabilities, 1 - probabilities))[:600]))


@pytest.fixture(scope="module")
def steps():
    """A table, scikit-learn's forest for it, and a model of that forest and a line."""
    data, _ = labelled(lambda a, b, kind: 8 * np.sign(a) * (2 * kind - 1) + 3 * b)
    fitted = boosted(data.take(slice(400)), 30)
    member = linear_network(np.vstack(Logistic.fit(data.design_matrix(), data.labels, 2)), 1.0, 2)
    line = TrainedEnsemble([member], np.ones(1), np.zeros((3, 0), np.float32))
    posterior, forest = fit_posterior(line, data), Forest.of(fitted, data.schema, 0.3)
    model = ClassificationModel(data.schema, posterior, "refuse", {}, forest)
    model.record(data, line.locations)
    return data, fitted, model


def test_a_forest_earns_a_share_only_beside_poor_networks():
    data, truth = labelled(lambda a, b, kind: 5 * a * b, 1_200)
    assert fit_forest(data, pilot_of(data, truth)).share < 0.15
    assert fit_forest(data, pilot_of(data, np.full(1_200, 0.5))).share > 0.9


def test_the_forest_votes_as_scikit_learn_s_does(steps):
    data, fitted, model = steps
    expected = fitted.predict_proba(data.design_matrix().toarray())
    np.testing.assert_allclose(model.forest.probabilities(data.inputs), expected, atol=1e-6)


@pytest.mark.parametrize("seen", [[0, 2], [0, 1, 3]])
def test_trees_of_several_classes_and_no_leaf_of_fewer_than_five_rows(seen):
    rng = np.random.default_rng(0)
    table = array_table("table", np.column_stack([rng.normal(size=(200, 2)), np.arange(200) % 4]))
    data = training_set(table, table, ["2"], classes=True)
    data = data.take(np.isin(data.labels, seen))
    forest = Forest.of(fitted := boosted(data, 10), data.schema, 1.0)
    expected = fitted.predict_proba(data.design_matrix().toarray())
    np.testing.assert_allclose(forest.probabilities(data.inputs)[:, seen], expected, atol=1e-6)
    is_leaf = forest.children[:, 0] == np.arange(len(forest.children))
    assert np.bincount(forest._leaves(data.inputs).ravel())[is_leaf].min() >= 5


def test_the_trees_part_over_an_unknown_category(steps):
    data, _, model = steps

    def with_kind(code):
        codes = np.column_stack([data.inputs.codes[:, 0], np.full(600, code)])
        return model.forest.probabilities(data.inputs._replace(codes=codes))

    one, other = with_kind(3), with_kind(4)
    assert np.abs(with_kind(UNKNOWN) - (one + other) / 2).mean() < np.abs(one - other).mean() / 4


def test_the_mixture_s_doubts_add_up_and_survive_saving(steps, tmp_path):
    data, _, model = steps
    model.save(tmp_path / "model")
    mean, aleatoric, epistemic = load_classifier(tmp_path / "model").predict(data.inputs)
    line = dataclasses.replace(model, forest=None).predict(data.inputs).mean
    np.testing.assert_allclose(mean, 0.7 * line + 0.3 * model.forest.probabilities(data.inputs))
    np.testing.assert_allclose(aleatoric + epistemic, 1 - np.sum(mean**2, axis=1))


def test_the_forest_too_is_doubted_far_from_the_data(steps):
    data, _, model = steps
    alone = dataclasses.replace(model, forest=model.forest._replace(share=np.array(1.0)))
    near, far = data.inputs, data.inputs._replace(dense=data.inputs.dense + np.float32([0, 8]))
    assert alone.predict(near).epistemic.mean() < 0.001 and alone.predict(far).epistemic.min() > 0.1


def test_a_forest_with_a_loop_is_refused(steps, tmp_path):
    model = steps[2]
    forest = model.forest._replace(children=model.forest.children[::-1])
    dataclasses.replace(model, forest=forest).save(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load_classifier(tmp_path / "model")


def test_rows_of_one_class_get_no_trees():
    data, _ = labelled(lambda a, b, kind: a)
    data = data.take(data.labels == 0)
    assert fit_forest(data, dict.fromkeys(range(50), 0.0)) is None

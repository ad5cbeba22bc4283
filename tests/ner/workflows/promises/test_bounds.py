"""The promises, checked by drawing labelled sets from populations whose truth is known."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from symbnn_apps.ner._workflows.promises import bounds
from symbnn_apps.ner._workflows.promises.recall import Words
from symbnn_apps.ner._workflows.promises.thresholds import Thresholds


def documents(rng, count):
    """Log odds and outcomes of mentions. Documents differ, and a name's mentions share its fate."""
    document = np.repeat(np.arange(count), rng.geometric(1 / 8, count))
    log_odds = rng.normal(2.5, 2, len(document))
    truth = 0.8 * log_odds - 0.3 + rng.normal(0, 1, count)[document]
    right = rng.random(len(document)) < special.expit(truth)
    name = np.repeat(np.arange(len(document)), rng.geometric(0.55, len(document)))
    return log_odds[name], right[name], bounds.Clusters(document[name], name)


def test_independent_trials_give_clopper_and_pearsons_bound():
    right, alone = np.arange(2_000) < 1_900, bounds.Clusters(np.arange(2_000), np.arange(2_000))
    exact = stats.binomtest(1_900, 2_000, alternative="greater").proportion_ci().low
    assert exact - 1e-4 < bounds.lower_bound(right, alone) <= exact


def test_repeating_every_mention_adds_nothing():
    _, right, groups = documents(np.random.default_rng(0), 40)
    again = np.tile(np.arange(len(right)), 7)
    for outcome in (right, np.ones_like(right)):
        once = bounds.lower_bound(outcome, groups)
        assert bounds.lower_bound(outcome[again], groups.at(again)) == pytest.approx(once)


def test_the_precision_promised_holds_where_a_plain_bound_does_not():
    rng = np.random.default_rng(0)
    population, right, _ = documents(rng, 20_000)
    ours, plain = [], []
    for _ in range(150):
        log_odds, own, groups = documents(rng, 60)
        alone = bounds.Clusters(*[np.arange(len(own))] * 2)
        fit = LogisticRegression().fit(log_odds[:, None], own)  # As `calibrate` refits.
        confidence, everywhere = (
            special.expit(fit.coef_[0] * z + fit.intercept_) for z in (log_odds, population)
        )
        for results, taken_as in ((ours, groups), (plain, alone)):
            threshold = Thresholds(confidence, own, taken_as).lowest(0.85)
            results.append(np.nan if threshold is None else right[everywhere >= threshold].mean())
    assert np.mean(np.array(ours) < 0.85) <= 0.06 < 0.1 < np.mean(np.array(plain) < 0.85)
    assert np.isnan(ours).mean() < 0.4


def test_errors_among_the_surest_cost_no_recall_and_break_no_promise():
    """Stretches of one text, where precision falls again above a confidence of 0.9."""
    rng = np.random.default_rng(2)

    def entities(count):
        confidence, stretch = rng.uniform(0.2, 1, 60 * count), np.arange(60 * count) // 60
        chance = np.where(confidence > 0.9, 0.88, np.minimum(1.15 * confidence, 0.96))
        odds = special.logit(chance) + rng.normal(0, 0.4, count)[stretch]
        right = rng.random(len(stretch)) < special.expit(odds)
        return confidence, right, bounds.Clusters(stretch, np.arange(len(stretch)), True)

    confidence, right, _ = entities(5_000)
    grid = np.arange(200) / 200
    best = max(right[confidence >= t].sum() for t in grid if right[confidence >= t].mean() >= 0.83)
    outcomes = []
    for _ in range(60):
        thresholds = Thresholds(*entities(30))
        kept = right[confidence >= (thresholds.lowest(0.83) or 2)]
        assert thresholds.lowest(0.97) is None
        offered, at = thresholds.offer(0.97)
        is_broken = kept.sum() < 0.83 * len(kept), right[confidence >= at].mean() < offered
        outcomes.append((kept.sum() / best, offered, *is_broken))
    share, offered, *are_broken = np.transpose(outcomes)
    assert np.median(share) > 0.75
    assert np.median(offered) > 0.83
    assert np.mean(are_broken, axis=1).max() <= 0.05


def test_the_recall_promised_holds():
    rng = np.random.default_rng(1)

    def words(count):
        log_odds, _, groups = documents(rng, count)
        log_odds += rng.normal(-2, 2, count)[groups.document]
        return Words(special.expit(log_odds), groups, np.empty(0), count)

    population, samples = words(20_000), [words(60) for _ in range(200)]
    assert np.mean([s.promised(0.02) > population.recall(0.02) for s in samples]) <= 0.06
    thresholds = [sample.threshold_for(0.9) for sample in samples]
    assert np.mean([population.recall(threshold) < 0.9 for threshold in thresholds]) <= 0.06
    assert np.median([*map(population.recall, thresholds)]) < 0.97


def test_few_documents_are_cut_into_stretches():
    unit, count = bounds.units([("a", 700), ("b", 30), ("a", 400)])
    assert (count, sorted(np.unique(unit, return_counts=True)[1])) == (2, [30, 106, 482, 512])
    unit, count = bounds.units([(n % 10, 600) for n in range(20)])
    assert count == len(set(unit)) == 10

"""Checks the precision that `ner calibrate` promises, and how much recall it leaves.

A corpus stands for all of a user's text. Each trial draws documents from it as the labelled set,
and their threshold is judged on the whole corpus, beside the best threshold in hindsight. Where a
corpus has no documents, sentences are drawn into one file. CrossNER is tagged by a model adapted
to its training set. `--simulate` draws from made-up populations instead.
"""

import collections
import functools
import tempfile
from pathlib import Path

import numpy as np
from _scoring import cached
from _shared import UNER, UNER_LABELS, parser_for, save
from scipy import special

from symbnn_apps import ner
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.sentences import labels_of, respelt
from symbnn_apps.ner._model.judging import judge
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._workflows.promises import bounds
from symbnn_apps.ner._workflows.promises.precision import find
from symbnn_apps.ner._workflows.promises.thresholds import Thresholds

PRECISIONS = [0.8, 0.85, 0.9]


def resamples(runner, path, labels, size, trials):
    """Yields each labelled set's confidences, outcomes and groups, and the corpus's first two."""
    sentences = respelt(
        read_corpus(path, Columns(), "utf-8", runner.model.cuts), runner.model.labels
    )
    labels = labels or [own for own in labels_of(sentences) if own in runner.model.labels]
    findings = find(runner, sentences, labels)
    found = judge(runner, sentences, labels).found
    lengths = np.array([len(s.tokens) for s in sentences])
    tokens, within = [token for s in sentences for token in s.tokens], collections.defaultdict(list)
    for number, sentence in enumerate(
        lengths.cumsum().searchsorted([a for a, *_ in found], "right")
    ):
        within[sentence].append(number)
    names = [" ".join(tokens[a:b]) for a, b, _ in found]
    is_one = findings.documents == 1
    unit = np.arange(len(sentences)) if is_one else np.array([s.document for s in sentences])
    members, rng = (
        [np.flatnonzero(unit == own) for own in np.unique(unit)],
        np.random.default_rng(0),
    )
    for _ in range(trials):
        count = round(size * len(members) / len(sentences))
        drawn = [members[own] for own in rng.integers(len(members), size=count)]
        chosen = np.concatenate(drawn)
        parts = [(0 if is_one else n, lengths[s]) for n, own in enumerate(drawn) for s in own]
        units = bounds.units(parts)[0][lengths[chosen].cumsum() - 1]
        pairs = [(own, e) for own, s in zip(units, chosen, strict=True) for e in within[s]]
        groups = bounds.Clusters.of(((own, names[e]) for own, e in pairs), is_one)
        sample = findings.at(np.array([e for _, e in pairs]))._replace(groups=groups)
        everywhere = findings.confidence(sample.fitted()), findings.right
        yield (sample.held_out_confidence(), sample.right, groups), everywhere


def made_up(rng, count, bad_share):
    """Documents' log odds differ by a standard deviation of 1, and some may be mostly wrong."""
    document = np.repeat(np.arange(count), rng.geometric(1 / 12, count))
    log_odds = rng.normal(2, 1.6, len(document))
    shift = rng.normal(0, 1, count) - 8 * (rng.random(count) < bad_share)
    right = rng.random(len(document)) < special.expit(log_odds + shift[document])
    name = np.repeat(np.arange(len(document)), rng.geometric(0.6, len(document)))
    confidence = (1 - bad_share) * special.expit(0.85 * log_odds)
    return confidence[name], right[name], bounds.Clusters(document[name], name)


def judged(trials):
    """Scores each precision asked. A refusal leaves no recall, and its offer is judged apart."""
    rows = collections.defaultdict(list)
    for (confidence, right, groups), (everywhere, truth) in trials:
        order = np.argsort(-everywhere)
        hits, falling = np.append(0, truth[order].cumsum()), -everywhere[order]
        passing = functools.partial(falling.searchsorted, side="right")
        ours = Thresholds(confidence, right, groups)
        plain = Thresholds(confidence, right, bounds.Clusters(*[np.arange(len(right))] * 2))
        for wanted in PRECISIONS:
            best = max(1, hits[hits >= wanted * np.arange(len(hits))].max())
            threshold = ours.lowest(wanted)
            offered, at = (threshold is None and ours.offer(wanted)) or (0, None)
            chosen = threshold, at, plain.lowest(wanted)
            kept = np.array([0 if own is None else passing(-own) for own in chosen])
            broken = hits[kept] < kept * [wanted, offered, wanted]
            rows[wanted].append((threshold is not None, *broken, hits[kept[0]] / best))
    keys = ["promised", "broken", "offer_broken", "plain_bound_broken"]
    return {
        wanted: dict(zip(keys, np.mean(own, axis=0).tolist(), strict=False))
        | {"median_share_of_hindsight": float(np.median(own, axis=0)[-1])}
        for wanted, own in rows.items()
    }


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("--work", type=Path, help="keeps the adapted models")
    args, result = parser.parse_args(), {}
    if args.simulate:
        rng = np.random.default_rng(0)
        for bad_share in (0, 0.05):
            population = made_up(rng, 3_000, bad_share)[:2]
            for count in (12, 30, 100):
                trials = ((made_up(rng, count, bad_share), population) for _ in range(args.trials))
                result[f"{count} documents, {bad_share} bad"] = judged(trials)
        save("precision_simulated", result)
        return
    runs = [
        (args.model, name, UNER_LABELS, n) for name in (UNER, "btc/btc.dev") for n in (400, 1_600)
    ]
    with tempfile.TemporaryDirectory() as folder:
        for domain in ("ai", "music"):
            if not (adapted := Path(args.work or folder, f"{domain}.tagger")).exists():
                ner.train(
                    args.data / "crossner" / domain / "train.txt", None, adapted, init=args.model
                )
            runs.append((adapted, f"crossner/{domain}/dev.txt", None, 400))
        for model, name, labels, size in runs:
            runner = Runner(cached(model), TagSettings())
            trials = resamples(runner, args.data / name, labels, size, args.trials)
            result[f"{name}, {size} sentences"] = judged(trials)
    save(f"precision_{Path(args.model).stem}", result)


if __name__ == "__main__":
    main()

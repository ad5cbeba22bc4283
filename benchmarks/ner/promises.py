"""Checks by resampling that the recall that `ner redact` promises holds.

A corpus stands for all of a user's text. Each trial draws documents from it as the labelled set,
and the threshold that they give is judged on the whole corpus.
"""

import dataclasses
import functools

import numpy as np
from _shared import DEV, UNER, parser_for, save

from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction, TagSettings
from symbnn_apps.ner._workflows.promises import bounds, recall

BTC = "btc/btc.dev"
CORPORA = [DEV, UNER, BTC]
RECALL = 0.9
THRESHOLDS = [0.1, 0.02, 0.005]


def draw(groups, size, rng):
    """Returns the trials of documents drawn with replacement, about `size` of them, regrouped."""
    members = [np.flatnonzero(groups.document == d) for d in np.unique(groups.document)]
    count = round(size * len(members) / len(groups.document))
    drawn = [members[index] for index in rng.integers(len(members), size=count)]
    chosen, document = np.concatenate(drawn), np.repeat(np.arange(count), [*map(len, drawn)])
    name = np.unique(groups.name[chosen] * count + document, return_inverse=True)[1]
    return chosen, bounds.Clusters(document, name)


def summary(outcomes, wanted):
    """Counts trials, each None or a pair of the share promised and its cost, as they came out."""
    made = np.array([outcome for outcome in outcomes if outcome is not None]).reshape(-1, 2)
    return {
        "promised": len(made) / len(outcomes),
        "broken": float(np.sum(made[:, 0] < wanted) / len(outcomes)),
        "median": np.median(made, axis=0).tolist() if len(made) else None,
    }


def recall_trials(words, size, trials):
    """Returns how the threshold for `RECALL` fares, and the bound at the default threshold."""
    rng, outcomes, too_high = np.random.default_rng(0), [], []
    truth = functools.cache(lambda t: None if t is None else (words.recall(t), words.excess(t)))
    for _ in range(trials):
        chosen, groups = draw(words.groups, size, rng)
        sample = words._replace(names=words.names[chosen], groups=groups)
        outcomes.append(truth(sample.threshold_for(RECALL)))
        too_high.append(sample.promised(Redaction.threshold) > truth(Redaction.threshold)[0])
    return summary(outcomes, RECALL) | {"reported_bound_too_high": float(np.mean(too_high))}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--size", type=int, default=500, help="words of names in a labelled set")
    parser.add_argument("--trials", type=int, default=200)
    args = parser.parse_args()
    runner, result = Runner.load(args.model, TagSettings()), {}
    cached = runner.model.encoder.training(False)
    runner = Runner(dataclasses.replace(runner.model, encoder=cached), TagSettings())
    for name in CORPORA:
        documents = recall.read_labelled(args.data / name, Columns(), "utf-8")
        words = recall.score_words(runner, documents, Redaction(["PER"]))
        result[name] = {
            "recall": recall_trials(words, args.size, args.trials),
            "removed": {own: [words.recall(own), words.excess(own)] for own in THRESHOLDS},
        }
    save(f"promises_{args.model}", result)


if __name__ == "__main__":
    main()

"""What `ner select` saves a linear head, which is cheap enough to try over many seeds.

It learns from 1,000 random tokens of a training set, and then from the sentences that each round
adds. It is a softmax regression on the 320 leading components of the encoder's states, and its own
probabilities give the doubts.
"""

import pickle
from pathlib import Path

import numpy as np
from _shared import DEV, TRAIN, corpus, parser_for, save
from scipy.optimize import minimize

from symbnn_apps.ner._corpora.schemes import class_names, to_spans, to_tags
from symbnn_apps.ner._corpora.sentences import (
    Sentence,
    in_passages,
    labels_of,
    passages_from_sentences,
)
from symbnn_apps.ner._model.network.decoding import softmax, spans_of, viterbi
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._workflows.selection.shortlist import Shortlist

CORPORA = {"conll": (TRAIN, DEV), "btc": ("btc/btc.train", "btc/btc.dev")}
SIZES = 100_000, 25_000  # Tokens of the pool, and of the dev set.
ROUNDS, RANDOM = [2_000, 4_000, 8_000], [10_000, 20_000, 40_000]
SEEDS = range(3, 11)


def encoded(runtime, path, size, rng):
    """Returns random passages' sentences, and their states."""
    passages, sentences, states = [*in_passages(corpus(path))], [], []
    for own in (passages[place] for place in rng.permutation(len(passages))):
        if sum(map(len, states)) <= size:
            sentences += own
            tokens = [token for s in own for token in s.tokens]
            states.append(runtime.states(tokens, [len(s.tokens) for s in own]))
    return sentences, np.vstack(states)


def prepared(runtime, paths, rng):
    """Returns the pool and the dev set, each as sentences' tokens, components and classes."""
    parts = [encoded(runtime, *pair, rng) for pair in zip(paths, SIZES, strict=True)]
    pool, states = parts[0]
    capitals = np.flatnonzero([token[0].isupper() for s in pool for token in s.tokens])
    sample = states[np.r_[rng.choice(capitals, 3_000), rng.choice(len(states), 3_000)]]
    mean = sample.mean(axis=0, dtype=np.float32)
    sample = sample - mean
    noise = rng.standard_normal((len(sample), 320), np.float32)
    basis = np.linalg.qr(sample.T @ (sample @ (sample.T @ noise)))[0]
    variances, axes = np.linalg.eigh((sample @ basis).T @ (sample @ basis) / len(sample))
    projection = basis @ axes / variances**0.25
    projection /= np.sqrt(np.mean((sample @ projection) ** 2))
    classes, result = class_names(labels_of(pool)), []
    for own, rows in parts:
        tags = (tag for s in own for tag in to_tags(to_spans(s.tags), len(s.tags), "BIOES"))
        components = np.vstack([(run - mean) @ projection for run in np.array_split(rows, 20)])
        targets = np.array([*map(classes.index, tags)])
        result.append(([s.tokens for s in own], components.astype(np.float16), targets))
    return result


class Trial:
    """A pool to choose from, and a dev set. A class shares weights with its type and its role."""

    def __init__(self, pool, dev):
        self.x, self.dev_x = (
            np.pad(part[1].astype(np.float32), [(0, 0), (0, 1)], constant_values=3)
            for part in (pool, dev)
        )
        self.pool = [Sentence(own, [], [], n, n) for n, own in enumerate(pool[0])]
        self.y, self.edges = pool[2], np.cumsum([0, *map(len, pool[0])])
        self.passages = [*passages_from_sentences(self.pool)]
        self.dev_sentence = np.repeat(np.arange(len(dev[0])), [*map(len, dev[0])])
        self.gold, types = self._spans(dev[2]), self.y.max() // 4
        shared = np.vstack([np.kron(np.eye(types), np.ones(4)), np.tile(np.eye(4), types)])
        self.parts = np.vstack([np.eye(1 + 4 * types), np.pad(shared, [(0, 0), (1, 0)])])

    def _spans(self, classes):
        return {*map(tuple, np.transpose(spans_of(classes, self.dev_sentence)).tolist())}

    def up_to(self, order, tokens):
        return [*order[: np.diff(self.edges)[order].cumsum().searchsorted(tokens + 1)]]

    def fit(self, chosen):
        rows = np.concatenate([np.arange(*self.edges[n : n + 2]) for n in chosen])
        x, right = self.x[rows], (np.arange(len(rows)), self.y[rows])

        def kernel(weights):
            return (weights.reshape(x.shape[1], -1) @ self.parts).astype(np.float32)

        def loss_and_gradient(weights):
            chances = softmax(x @ kernel(weights))
            loss = 10 * weights @ weights - np.log(chances[right] + 1e-12).sum()
            chances[right] -= 1
            return loss, (x.T @ chances @ self.parts.T).ravel() + 20 * weights

        start, options = np.zeros(x.shape[1] * len(self.parts)), {"maxiter": 25, "maxcor": 5}
        return kernel(minimize(loss_and_gradient, start, (), "L-BFGS-B", True, options=options).x)

    def f1(self, chosen):
        found = self._spans(viterbi(self.dev_x @ self.fit(chosen), self.dev_sentence))
        return 2 * len(found & self.gold) / (len(found) + len(self.gold))

    def selected(self, chosen):
        doubts = 1 - softmax(self.x @ self.fit(chosen)).max(axis=1).astype(float)
        shortlist = Shortlist(600, [self.pool[n] for n in chosen])
        for n, passage in enumerate(self.passages):
            shortlist.add(Document(str(n), []), passage, doubts[slice(*self.edges[n : n + 2])])
        return [int(candidate.document) for candidate, _ in shortlist.chosen()]


def measure(trial):
    """Returns F1s, and the share of a random choice's tokens that the last round needs."""
    ours, random = [], []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(trial.pool))
        random.append([trial.f1(trial.up_to(order, tokens)) for tokens in RANDOM])
        chosen = trial.up_to(order, 1_000)
        for tokens in ROUNDS:
            chosen = trial.up_to(chosen + trial.selected(chosen), tokens)
        ours.append(trial.f1(chosen))
    random = np.mean(random, axis=0)
    needed = np.exp(np.interp(np.mean(ours), random, np.log(RANDOM)))
    curve = dict(zip(RANDOM, random.tolist(), strict=True))
    return {"select": ours, "random": curve, "share_of_tokens": ROUNDS[-1] / needed}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("states", type=Path, help="a file that keeps the components between runs")
    args = parser.parse_args()
    if not args.states.exists():
        runtime, rng = load_model("conll-accurate").encoder._runtime(), np.random.default_rng(0)
        paths = {name: [args.data / own for own in pair] for name, pair in CORPORA.items()}
        corpora = {name: prepared(runtime, own, rng) for name, own in paths.items()}
        args.states.write_bytes(pickle.dumps(corpora))
    corpora = pickle.loads(args.states.read_bytes())
    save("selection", {name: measure(Trial(*own)) for name, own in corpora.items()})


if __name__ == "__main__":
    main()

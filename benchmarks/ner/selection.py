"""Learning curves of `ner select`, of random choice, and of a point model's confidence.

A new head learns from 1,000 random tokens of a training set, and then from the sentences that each
strategy adds, whose labels the corpus supplies. The dev set scores it. To make some eighty fits
cheap, there is one head, and each sentence keeps the encoder's states from its own document.
"""

import itertools
import json

import keras
import numpy as np
from _shared import DEV, RESULTS, ROOT, TRAIN, corpus, parser_for, save
from matplotlib.figure import Figure

from symbnn_apps.ner._corpora.schemes import class_names, to_spans, to_tags
from symbnn_apps.ner._corpora.sentences import in_passages, labels_of, passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpus
from symbnn_apps.ner._encoders.encoder import Encoding
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import load_model
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings, TrainSettings
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._training.dev_set import dev_f1
from symbnn_apps.ner._training.network.design import IN_CONTEXT
from symbnn_apps.ner._training.network.keras_network import (
    MENTION,
    Tables,
    bayesian_dense,
    build_network,
    export_weights,
)
from symbnn_apps.ner._workflows.selection.shortlist import Shortlist, doubts
from tfp_symbnn import EmpiricalBayes, MonteCarlo

CORPORA = {"CoNLL": (TRAIN, DEV), "BTC": ("btc/btc.train", "btc/btc.dev")}
SEEDS = [0, 1, 2]
POOL_TOKENS = 100_000
BUDGETS = {
    "select": [1_000, 2_000, 4_000, 8_000],
    "point": [1_000, 2_000, 4_000, 8_000],
    "random": [1_000, 2_000, 4_000, 10_000, 20_000],
}
NAMES = {"select": "ner select", "point": "point model's confidence", "random": "random"}
EPOCHS, FEWEST_STEPS, BATCH_TOKENS, LEARNING_RATE = 8, 120, 256, 2e-3
INITIAL_STDDEV = 0.02


class Stored:
    """An encoder that looks each sentence up among those that a real one has encoded."""

    def __init__(self, encoder, *corpora):
        passages = [p for sentences in corpora for p in passages_from_sentences(sentences)]
        self.all = encoder.encode(Batch.of(passages))
        sentences = [tuple(s.tokens) for s in itertools.chain(*corpora)]
        firsts = itertools.accumulate(map(len, sentences), initial=0)
        self._first = dict(zip(sentences, firsts, strict=False))

    def rows(self, batch):
        tokens = [batch.words[word] for word in batch.word.tolist()]
        edges = itertools.pairwise([0, *np.cumsum(np.bincount(batch.sentence)).tolist()])
        return np.concatenate(
            [self._first[tuple(tokens[a:b])] + np.arange(b - a) for a, b in edges]
        )

    def encode(self, batch):
        rows = self.rows(batch)
        return Encoding(np.arange(len(rows)), *(array[rows] for array in self.all[1:]))


class Learner:
    """One compiled head, which each `fit` trains afresh. A point one has no noise and no KL."""

    def __init__(self, stored, tables, labels, seed, *, is_point):
        self._stored, self._labels, self._seed, self._is_point = stored, labels, seed, is_point
        dense = bayesian_dense(
            "none",
            seed,
            lambda _: EmpiricalBayes(),
            num_data=1_000,
            kl_weight=0.0 if is_point else TrainSettings.kl_weight,
            initial_stddev=1e-7 if is_point else INITIAL_STDDEV,
        )
        self._network = build_network(tables, 1 + 4 * len(labels), IN_CONTEXT, dense, seed)
        self._model = MonteCarlo(self._network, num_samples=1)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        self._model.compile(keras.optimizers.Adam(beta_2=0.99), loss, jit_compile=False)
        self._initial = self._model.get_weights()

    def fit(self, sentences):
        """Returns a runner trained on the sentences, each of them read alone."""
        self._model.set_weights(self._initial)
        for variable in self._model.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        tokens = sum(len(s.tokens) for s in sentences)
        steps = max(FEWEST_STEPS, EPOCHS * tokens // BATCH_TOKENS)
        for step, batch in enumerate(itertools.islice(self._batches(sentences), steps)):
            self._model.optimizer.learning_rate = LEARNING_RATE * (1 - step / steps)
            # The layers' `num_data` is fixed, so the likelihood is scaled instead.
            self._model.train_on_batch(*batch, np.full(batch[1].shape, tokens / 1_000, np.float32))
        heads = [export_weights(self._network)]
        model = TaggerModel(self._labels, IN_CONTEXT.layout, self._stored, heads, {})
        return Runner(model, TagSettings(samples=1 if self._is_point else None))

    def _batches(self, sentences):
        class_of = {name: number for number, name in enumerate(class_names(self._labels))}
        rng, own, size = np.random.default_rng(self._seed), [], 0
        while True:
            for place in rng.permutation(len(sentences)):
                own.append(sentences[place]._replace(document=len(own)))
                if (size := size + len(own[-1].tokens)) < BATCH_TOKENS:
                    continue
                batch = Batch.of([*passages_from_sentences(own)])
                indices = np.stack([self._stored.rows(batch), *batch[2:]], axis=1)[:BATCH_TOKENS]
                indices[:, MENTION] = np.unique(indices[:, MENTION], return_inverse=True)[1]
                tags = (tag for s in own for tag in to_tags(to_spans(s.tags), len(s.tags), "BIOES"))
                classes = [*map(class_of.get, tags)][:BATCH_TOKENS]
                yield np.array([indices], np.int32), np.array([classes], np.int32)
                own, size = [], 0


def selected(runner, pool, labelled):
    """Returns the pool's sentences in the order of `ner select`."""
    shortlist = Shortlist(1_000, [s._replace(document=n) for n, s in enumerate(labelled)])
    for measured in doubts(runner, excerpts([Document("", passages_from_sentences(pool))])):
        shortlist.add(*measured)
    by_tokens = {tuple(sentence.tokens): sentence for sentence in pool}
    return [by_tokens[tuple(candidate.tokens)] for candidate, _ in shortlist.chosen()]


def up_to(sentences, tokens):
    """Returns the first sentences that have at most so many tokens."""
    return sentences[: np.searchsorted(np.cumsum([len(s.tokens) for s in sentences]), tokens + 1)]


def curve(strategy, learner, pool, dev, seed):
    """Returns the dev F1 at each of the strategy's budgets."""
    distinct = [*{tuple(sentence.tokens): sentence for sentence in pool}.values()]
    order = [distinct[place] for place in np.random.default_rng(seed).permutation(len(distinct))]
    scores = []
    for budget in BUDGETS[strategy]:
        labelled = up_to(order, budget)
        runner = learner.fit(labelled)
        scores.append(dev_f1(runner.model, [Corpus("dev", dev, runner.model.labels)]))
        if strategy != "random" and budget != BUDGETS[strategy][-1]:
            order = labelled + selected(runner, pool, labelled)
    return scores


def pool_of(sentences):
    """Returns passages from all over a training set."""
    passages = [*in_passages(sentences)]
    share = POOL_TOKENS / sum(len(sentence.tokens) for sentence in sentences)
    is_kept = np.random.default_rng(0).random(len(passages)) < share
    kept = itertools.compress(passages, is_kept)
    return [s._replace(document=number) for number, own in enumerate(kept) for s in own]


def plot(result):
    figure = Figure(figsize=(9.5, 3.8), layout="constrained")
    for axes, (name, curves) in zip(figure.subplots(1, 2), result["f1"].items(), strict=True):
        for strategy, scores in curves.items():
            budgets, scores = result["tokens"][strategy], 100 * np.array(scores)
            axes.plot(budgets, scores.mean(axis=0), "o-", label=NAMES[strategy])
            axes.fill_between(budgets, scores.min(axis=0), scores.max(axis=0), alpha=0.15)
        axes.set(title=name, xscale="log", xlabel="Tokens labelled", ylabel="Dev F1")
        ticks = sorted({*itertools.chain(*result["tokens"].values())} - {10_000})
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(ROOT / "docs" / "images" / "ner-selection.png", dpi=110)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--model", default="accurate", help="the model whose encoder is used")
    parser.add_argument("--plot", action="store_true", help="only draw the saved results")
    args = parser.parse_args()
    if not args.plot:
        encoder, f1 = load_model(args.model).encoder.training(True), {}
        for name, (train, dev) in CORPORA.items():
            pool, dev = pool_of(corpus(args.data / train)), corpus(args.data / dev)
            stored, f1[name] = Stored(encoder, pool, dev), {strategy: [] for strategy in BUDGETS}
            given = stored, Tables(stored.all), labels_of(pool)
            for seed in SEEDS:
                bayesian, point = (Learner(*given, seed, is_point=p) for p in (False, True))
                for strategy, scores in f1[name].items():
                    learner = point if strategy == "point" else bayesian
                    scores.append(curve(strategy, learner, pool, dev, seed))
                    print(name, seed, strategy, np.round(scores[-1], 4), flush=True)
        save("selection", {"tokens": BUDGETS, "f1": f1})
    plot(json.loads((RESULTS / "selection.json").read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()

"""Holds `fast`'s `epistemic` to its variance over many draws of whole networks.

The text is every eighth passage of CoNLL's dev set and every fourth of UNER's.
"""

import numpy as np
from _scoring import cut_for
from _shared import DEV, UNER, corpus, parser_for, save
from scipy.special import expit

from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.sentences import passages_from_sentences
from symbnn_apps.ner._model.network.decoding import Spans, logit, softmax
from symbnn_apps.ner._model.network.mean_pass import MeanNetwork, MeanPass
from symbnn_apps.ner._text.document import Document

ROUNDING = 1e-6  # The last decimal that the tagger gives.


def real_log_odds(network: MeanNetwork, mean: MeanPass, spans: Spans, draws: int) -> np.ndarray:
    """Returns (entities, draws) log odds, with every Bayesian weight drawn afresh each time."""
    tokens, classes = spans.tokens_and_classes()
    (left, right), mention = mean.beside[tokens].T, mean.batch.mention
    is_read = np.isin(mention, mention[tokens])
    is_read[left] = is_read[right] = True
    read = np.flatnonzero(is_read)
    weights, grid = network.weights, network.input_grid
    inputs = (mean.inputs[read].astype(np.float32) - getattr(grid, "zero", 0)) / grid.steps
    is_alike = mention[tokens, None] == mention[read]
    shares = (is_alike / is_alike.sum(axis=1, keepdims=True)).astype(np.float32)
    rng = np.random.default_rng(0)

    def layer(name: str, values: np.ndarray) -> np.ndarray:
        parts = (
            (weights[f"{name}_{p}_mean"], weights[f"{name}_{p}_stddev"]) for p in ("kernel", "bias")
        )
        kernel, bias = (m + s * rng.standard_normal(m.shape, np.float32) for m, s in parts)
        return values @ kernel + bias

    hidden, products = np.pad(np.zeros_like(mean.hidden), [(0, 1), (0, 0)]), []
    first, second = np.hsplit(hidden, 2)
    for _ in range(draws):
        hidden[read] = np.maximum(layer("hidden", inputs), 0)
        pooled = shares @ second[read]
        logits = layer("output", np.hstack([hidden[tokens], first[left], first[right], pooled]))
        tags = softmax(logits.astype(float))[np.arange(len(tokens)), classes]
        products.append(np.multiply.reduceat(tags, np.searchsorted(tokens, spans.start)))
    return logit(np.array(products).T)


def main() -> None:
    """Gives the share within 25% among all entities, and among those not lost in rounding."""
    parser = parser_for(__doc__)
    parser.add_argument("--draws", type=int, default=1_500)
    args = parser.parse_args()
    tagger, results = Tagger(), {}
    runner, model = tagger._runner, tagger._runner.model
    for name, every in ((DEV, 8), (UNER, 4)):
        sentences = cut_for(model, corpus(args.data / name))
        passages = list(passages_from_sentences(sentences))[1::every]
        mean, spans = runner.find_spans(passages)
        log_odds = real_log_odds(runner.network.members[0], mean.members[0], spans, args.draws)
        calibration = model.calibration
        real = expit(calibration.slope * log_odds + calibration.intercepts[spans.label, None])
        tagged = tagger._tagged([Document("", passages)])
        found = [entity for own in tagged for entity in own.entities]
        given, true = np.array([e.epistemic for e in found]), real.var(axis=1)
        is_close, is_large = np.abs(given - true) <= 0.25 * true + ROUNDING, true > 10 * ROUNDING
        ratios = given[is_large] / true[is_large]
        results[name] = {
            "entities": len(found),
            "within_25_percent": is_close.mean(),
            "large": int(is_large.sum()),
            "large_within_25_percent": np.mean(np.abs(ratios - 1) <= 0.25),
            "large_ratio_5th_and_95th_percentile": np.quantile(ratios, [0.05, 0.95]).tolist(),
            "largest_confidence_error": np.abs(real.mean(1) - [e.confidence for e in found]).max(),
        }
    save("epistemic", results)


if __name__ == "__main__":
    main()

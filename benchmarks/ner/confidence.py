"""What the posterior adds to a confidence: three Bayesian heads beside three of point weights.

Both learn from part of `accurate`'s text with the same inputs, dropout, batches and epochs, and
each gets a calibrator of its own from the same dev sets.
"""

from pathlib import Path

from _scoring import cached, cut_for, dev_sets, score
from _shared import UNER_LABELS, parser_for, save

from bundled_taggers import corpora, open_text
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.fit import fit_tagger
from symbnn_apps.ner._training.network.design import IN_CONTEXT

_EPOCHS = 3
# With no KL and no noise, a Bayesian layer is a plain one.
_KINDS = {
    "bayesian": (TrainSettings(_EPOCHS), IN_CONTEXT),
    "point": (TrainSettings(_EPOCHS, kl_weight=0.0), IN_CONTEXT._replace(initial_stddev=1e-10)),
}


def main() -> None:
    """Trains each kind, unless the work folder has it."""
    parser = parser_for(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/ner"), help="holds open/")
    args = parser.parse_args()
    dev = corpora("accurate", args.data, args.work)[1]
    files = Corpora.read(open_text(args.work, "gum btc"), dev, Columns(), "utf-8")
    sets, results = dev_sets(args.data), {}
    for kind, (settings, design) in _KINDS.items():
        if not (out := args.work / f"{kind}.tagger").exists():
            fit_tagger(files, cached("accurate").encoder, settings, out, design=design)
        model = cached(out)
        results[kind] = {n: score(model, cut_for(model, s), UNER_LABELS) for n, s in sets.items()}
    save("confidence", results)


if __name__ == "__main__":
    main()

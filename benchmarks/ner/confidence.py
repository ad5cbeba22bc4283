"""Where `accurate`'s confidence comes from: its posterior beside point weights, on dev sets.

The point network has the same inputs, layers, dropout, batches and epochs as a head, and is set
beside the first of the three. Each has its own calibrator.
"""

import dataclasses
from pathlib import Path

from _scoring import cached, score, wikipedia
from _shared import DEV, UNER, corpus, parser_for, save

from bundled_taggers import BTC_DEV, corpora
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.dev_set import calibrate
from symbnn_apps.ner._training.fit import fit_tagger
from symbnn_apps.ner._training.network.design import IN_CONTEXT


def main() -> None:
    """Trains the point network, unless the work folder has it."""
    parser = parser_for(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/ner"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bayesian = cached("accurate")
    files = Corpora.read(*corpora("accurate", args.data, args.work), Columns(), "utf-8")
    if not (out := args.work / "point.tagger").exists():
        # With no KL and no noise, a Bayesian layer is a plain one.
        recipe = TrainSettings(epochs=bayesian.training["epochs"], kl_weight=0.0)
        design = IN_CONTEXT._replace(heads=1, initial_stddev=1e-10)
        resume = Path(f"{out}.checkpoint").exists()
        fit_tagger(
            files, bayesian.encoder, recipe, out, design=design, resume=resume, progress=True
        )
    sets = {name: corpus(args.data / name) for name in (DEV, BTC_DEV, UNER)}
    sets["crossner"] = wikipedia(args.data)
    single = dataclasses.replace(bayesian, heads=bayesian.heads[:1])
    single.calibration = calibrate(single, files.dev)
    results = {
        kind: {name: score(model, sentences) for name, sentences in sets.items()}
        for kind, model in (("point", cached(out)), ("bayesian", single))
    }
    save("confidence", results)


if __name__ == "__main__":
    main()

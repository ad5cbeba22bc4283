"""Scores `multilingual`'s recipe, with one head, on each language when it is left out."""

import dataclasses
from pathlib import Path

from _scoring import cached, score
from _shared import UNER, corpus, parser_for, save

from bundled_taggers import DANISH, DANISH_DEV, PORTUGUESE, PORTUGUESE_DEV, corpora
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.fit import fit_tagger
from symbnn_apps.ner._training.network.design import IN_CONTEXT


def main() -> None:
    """The made-up letters hold names from every corpus, so no run here trains on them."""
    parser = parser_for(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/ner"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bundled = cached("multilingual")
    (*train, _), dev = corpora("multilingual", args.data, args.work)
    danish = {args.data / DANISH, args.data / DANISH_DEV}
    portuguese = {args.data / PORTUGUESE, args.data / PORTUGUESE_DEV}
    results = {}
    for language, scored, files in (
        ("danish", DANISH_DEV, danish),
        ("portuguese", PORTUGUESE_DEV, portuguese),
        ("english", UNER, {*train, *dev} - danish - portuguese),
    ):
        if not (out := args.work / f"without-{language}.tagger").exists():
            rest = ([path for path in paths if path not in files] for paths in (train, dev))
            recipe, design = (
                TrainSettings(epochs=bundled.training["epochs"]),
                IN_CONTEXT._replace(heads=1),
            )
            others = Corpora.read(*rest, Columns(), "utf-8")
            fit_tagger(others, bundled.encoder, recipe, out, design=design, progress=True)
        sentences = corpus(args.data / scored)
        one_head = dataclasses.replace(bundled, heads=bundled.heads[:1])
        results[language] = {"left_out": score(cached(out), sentences)}
        results[language]["trained_on_f1"] = score(one_head, sentences)["f1"]
    save("languages", results)


if __name__ == "__main__":
    main()

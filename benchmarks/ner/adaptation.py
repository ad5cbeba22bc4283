"""Runs `ner train --init` with no dev file, on new types and on a new kind of text (Linux).

The new types are CrossNER's, from its 100 sentences of each domain. The new text is the first 200
posts of WNUT-17's test file with CoNLL's types, or 200 tweets of BTC's dev file.
"""

import functools
import os
import tempfile
from pathlib import Path

from _scoring import cached, cut_for, score
from _shared import DEV, UNER_LABELS, corpus, parser_for, save
from scale import measure

from bundled_taggers import BTC_DEV, wnut, written
from symbnn_apps.ner._settings import BUNDLED_MODELS


def main() -> None:
    """Each command starts with no cached states, so its time includes the encoding."""
    parser = parser_for(__doc__)
    parser.add_argument("model", choices=BUNDLED_MODELS)
    args = parser.parse_args()
    before = cached(args.model)
    cut = functools.partial(cut_for, before)
    news = cut(corpus(args.data / DEV))
    posts = [*wnut(args.data / "wnut17/emerging.test.annotated")]
    tweets = corpus(args.data / BTC_DEV)
    results = {"before": {"conll_dev_f1": score(before, news, UNER_LABELS)["f1"]}}
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            name: (
                args.data / "crossner" / name / "train.txt",
                cut(corpus(args.data / "crossner" / name / "dev.txt")),
            )
            for name in ("ai", "music")
        }
        for name, own in (("wnut", posts), ("btc", tweets)):
            runs[name] = written(Path(folder, f"{name}.conll"), own[:200]), cut(own[200:])
        for name, (train, rest) in runs.items():
            out, fresh = (
                Path(folder, name),
                os.environ | {"SYMBNN_CACHE": str(Path(folder, "cache"))},
            )
            results[name] = measure("train", train, "--init", args.model, "--out", out, env=fresh)
            results[name] |= score(cached(out), rest)
            if name in ("wnut", "btc"):
                results[name]["f1_before"] = score(before, rest)["f1"]
                results[name]["conll_dev_f1"] = score(cached(out), news, UNER_LABELS)["f1"]
    save(f"adaptation_{args.model}", results)


if __name__ == "__main__":
    main()

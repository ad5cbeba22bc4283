"""Scores the bundled models. CoNLL's test set is left out unless it is asked for."""

import itertools
from pathlib import Path

from _scoring import cached, score, wikipedia
from _shared import DEV, TEST, UNER, UNER_LABELS, corpus, parser_for, save

from bundled_taggers import BTC_DEV, DANISH_DEV, PORTUGUESE_DEV, WNUT_DEV, wnut
from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.schemes import Span, to_spans
from symbnn_apps.ner._corpora.scoring import match_scores
from symbnn_apps.ner._settings import BUNDLED_MODELS


def raw_text_f1(path: Path, tagger: Tagger) -> float:
    """Tags UNER's `# text` lines, a document at a time, and scores character offsets."""
    lines = path.read_text(encoding="utf-8").splitlines()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    pairs = zip(corpus(path), texts, strict=True)
    found, gold, offset = [], [], 0
    for _, document in itertools.groupby(pairs, lambda pair: pair[0].document):
        text = ""
        for sentence, raw in document:
            position, text = len(text), text + raw + "\n"
            starts, ends = [], []
            for token in sentence.tokens:
                if (start := text.find(token, position)) >= 0:
                    position = start + len(token)
                starts.append(offset + start)
                ends.append(offset + position)
            gold += [Span(starts[a], ends[b - 1], label) for a, b, label in to_spans(sentence.tags)]
        found += [Span(offset + e.start, offset + e.end, e.label) for e in tagger.tag(text)]
        offset += len(text)
    return match_scores([span for span in found if span.label in UNER_LABELS], gold)["f1"]


def main() -> None:
    """Writes a file of results for each model."""
    parser = parser_for(__doc__)
    parser.add_argument("model", choices=BUNDLED_MODELS)
    parser.add_argument("--test", action="store_true", help="only once the recipe is frozen")
    args = parser.parse_args()
    names = [DEV, BTC_DEV, UNER, *[TEST] * args.test]
    names += [DANISH_DEV, PORTUGUESE_DEV] * (args.model == "multilingual")
    sets = {name: corpus(args.data / name) for name in names}
    sets |= {WNUT_DEV: [*wnut(args.data / WNUT_DEV)], "crossner": wikipedia(args.data)}
    if args.model == "multilingual":  # Its corpora have no MISC.
        for name in {DEV, TEST} & set(sets):
            tags = ([t if t[2:] in UNER_LABELS else "O" for t in s.tags] for s in sets[name])
            sets[name] = [s._replace(tags=own) for s, own in zip(sets[name], tags, strict=True)]
    web = sets[UNER]
    sets["uner in lower case"] = [s._replace(tokens=[*map(str.lower, s.tokens)]) for s in web]
    sets["uner, each sentence alone"] = [s._replace(document=n) for n, s in enumerate(web)]
    model = cached(args.model)
    coefficients = {"calibrator": named(model.calibration.coefficients, CLUES)}
    if caution := model.calibration.caution:
        coefficients["caution"] = named(caution.coefficients, CAUTIOUS_CLUES)
        for name in (BTC_DEV, WNUT_DEV):
            sets[f"{name}, each alone"] = [s._replace(document=n) for n, s in enumerate(sets[name])]
    results = {name: score(model, sentences) for name, sentences in sets.items()}
    results["uner by vote"] = score(model, web, decode="vote")
    results["uner as raw text"] = {"f1": raw_text_f1(args.data / UNER, Tagger(args.model))}
    save(f"accuracy_{args.model}", results | coefficients)


if __name__ == "__main__":
    main()

"""Scores the bundled models. CoNLL's test set is left out unless it is asked for."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from _scoring import cached, cut_for, dev_sets, score
from _shared import DEV, TEST, UNER, UNER_LABELS, corpus, parser_for, save

from bundled_taggers import LANGUAGES, open_text, uner
from symbnn_apps.ner import Entity, Tagger
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import Span, to_spans
from symbnn_apps.ner._corpora.scoring import match_scores
from symbnn_apps.ner._settings import BUNDLED_MODELS, RESEARCH_ONLY_MODELS

Labelled = tuple[str, list[Span]]


def raw_texts(path: Path) -> list[Labelled]:
    """Returns UNER's `# text` lines, a document at a time, with entities by character offsets."""
    lines = path.read_text(encoding="utf-8").splitlines()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    pairs, documents = zip(corpus(path), texts, strict=True), []
    for _, document in itertools.groupby(pairs, lambda pair: pair[0].document):
        text, gold = "", []
        for sentence, raw in document:
            position, text = len(text), text + raw + "\n"
            starts, ends = [], []
            for token in sentence.tokens:
                if (start := text.find(token, position)) >= 0:
                    position = start + len(token)
                starts.append(start)
                ends.append(position)
            gold += [Span(starts[a], ends[b - 1], label) for a, b, label in to_spans(sentence.tags)]
        documents.append((text, gold))
    return documents


def offsets_f1(texts: list[Labelled], found: Iterable[list[Span]]) -> float:
    """Scores the people, places and organisations that were found in each text."""
    offsets = [0, *itertools.accumulate(len(text) for text, _ in texts)]

    def along(spans: Iterable[list[Span]]) -> list[Span]:
        pairs = zip(offsets, spans, strict=False)
        return [Span(a + at, b + at, t) for at, own in pairs for a, b, t in own if t in UNER_LABELS]

    return match_scores(along(found), along(gold for _, gold in texts))["f1"]


def main() -> None:
    """Writes a file of results for each model."""
    parser = parser_for(__doc__)
    parser.add_argument("model", choices=BUNDLED_MODELS)
    parser.add_argument("--test", action="store_true", help="only once the recipe is frozen")
    parser.add_argument("--work", type=Path, default=Path("runs/ner"), help="holds open/")
    args = parser.parse_args()
    model, sets = cached(args.model), dev_sets(args.data)
    if args.model == "multilingual":
        sets = {name: sets[name] for name in ("web", "wikipedia", "btc", "wnut")}
        sets |= {name: uner(args.data, name, "dev") for name in LANGUAGES}
    results = {name: score(model, cut_for(model, own), UNER_LABELS) for name, own in sets.items()}
    if args.model in RESEARCH_ONLY_MODELS:
        for name in [DEV, *[TEST] * args.test]:
            results[name] = score(model, corpus(args.data / name))
    elif args.model != "multilingual":
        web = cut_for(model, sets["web"])
        lower = [s._replace(tokens=[*map(str.lower, s.tokens)]) for s in web]
        results["web in lower case"] = score(model, lower)
        results["web by vote"] = score(model, web, decode="vote")
        texts = raw_texts(args.data / UNER)
        found = Tagger(args.model).tag_many(text for text, _ in texts)
        results["web as raw text"] = {"f1": offsets_f1(texts, ([*map(_span, e)] for e in found))}
        for name, labels in (
            ("teacher-test" if args.test else "teacher-dev", ["DATE", "MONEY", "PERCENT"]),
            ("made-up-dev", ["ADDRESS"]),
        ):
            (path,) = open_text(args.work, name)
            results[name] = score(model, read_corpus(path, Columns(), "utf-8", model.cuts), labels)
    save(f"accuracy_{args.model}", results)


def _span(entity: Entity) -> Span:
    return Span(entity.start, entity.end, entity.label)


if __name__ == "__main__":
    main()

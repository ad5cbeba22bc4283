"""Measures `ner entities`: its grouping, the confidence of its rows, and its scale.

`grouping` gives GUM's named mentions to the grouping, with their own types, and scores the pairs
that it joins. `confidence` tags labelled corpora: a row is right if most of its mentions have the
labelled span, and the row's type. `scale` counts made-up mentions in a new process (Linux).
"""

import collections
import itertools
import math
import multiprocessing
import random
import resource
import time
from pathlib import Path

import numpy as np
from _gum import halves, read_gum
from _scoring import cached, wikipedia
from _shared import TEST, UNER, UNER_LABELS, corpus, parser_for, save

from symbnn_apps.ner._corpora.scoring import calibration_scores, gold_spans
from symbnn_apps.ner._corpora.sentences import in_pieces, passages_from_sentences
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.tagging import tag_passages
from symbnn_apps.ner._settings import Listing, TagSettings
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.pieces import WORDS
from symbnn_apps.ner._workflows.entities.names import title_before
from symbnn_apps.ner._workflows.entities.register import Register
from symbnn_apps.ner._workflows.entities.table import _as_read


def grouped(documents):
    """Returns a register of (text, label, confidence, title) mentions, and the name of each."""
    register, names = Register(), []
    for mentions in documents:
        own = [register.add(*mention) for mention in mentions]
        joined = register.end_document()
        names += [joined.get(name, name) for name in own]
    joined = register.end()
    return register, [joined.get(name, name) for name in names]


def pairs(*columns):
    """Counts the pairs of rows that agree in every column."""
    counts = collections.Counter(zip(*columns, strict=True))
    return sum(math.comb(count, 2) for count in counts.values())


def pair_scores(documents, truths, names, *, across):
    """Scores the pairs within a document, or else those across documents."""

    def count(*columns):
        return (
            pairs(*columns) - pairs(documents, *columns) if across else pairs(documents, *columns)
        )

    both = count(truths, names)
    return {
        "precision": both / count(names),
        "recall": both / count(truths),
        "pairs": count(truths),
    }


def grouping(paths):
    """Across documents, GUM tells only of the names that have a page on Wikipedia."""
    read = [read_gum(path) for path in paths]
    mentions = [
        [(text[m.start : m.end], m.label, 1.0, title_before(text, m.start)) for m in named]
        for text, named in read
    ]
    gold = [(number, m) for number, (_, named) in enumerate(read) for m in named]
    spellings = [(text.casefold(), label) for own in mentions for text, label, *_ in own]
    result = {"documents": len(read), "mentions": len(gold)}
    for method, names in (("ours", grouped(mentions)[1]), ("same_spelling", spellings)):
        rows = [(n, m.referent, m.page, name) for (n, m), name in zip(gold, names, strict=True)]
        within = zip(*((n, referent, name) for n, referent, _, name in rows), strict=True)
        across = zip(*((n, page, name) for n, _, page, name in rows if page), strict=True)
        result[method] = {
            "within": pair_scores(*within, across=False),
            "across": pair_scores(*across, across=True),
        }
    return result


def tagged(runner, sentences):
    """Returns each document's mentions, and the labelled type of each one's span, if any."""
    sentences = sentences if runner.model.cuts == WORDS else [*map(in_pieces, sentences)]
    gold = {span[:2]: span.label for span in gold_spans(sentences)}
    documents, truths, first = collections.defaultdict(list), [], 0
    read = excerpts([Document("", passages_from_sentences(sentences))])
    for _, passage, entities, spans, *_ in tag_passages(runner, read, Listing()):
        for (a, b, label), entity in zip(spans, entities, strict=True):
            if label in (*UNER_LABELS, "MISC"):
                title = title_before(passage.text, passage.extent(a, b).start)
                documents[passage.section].append(
                    (_as_read(passage, a, b), label, entity.confidence, title)
                )
                truths.append(gold.get((first + a, first + b)))
        first += len(passage.tokens)
    return [*documents.values()], truths


def confidence(documents, truths):
    """Scores the rows, those of several mentions, and two other ways to a row's confidence."""
    register, names = grouped(documents)
    mentions, rows = [*itertools.chain(*documents)], collections.defaultdict(list)
    for name, (_, label, chance, _), truth in zip(names, mentions, truths, strict=True):
        if name.label in UNER_LABELS:
            rows[name].append((truth == name.label, chance if label == name.label else 1 - chance))
    rights, chances = zip(*(np.array(own).T for own in rows.values()), strict=True)
    right, several = np.array([(own.mean() >= 0.5, len(own) > 1) for own in rights]).T
    methods = {
        "ours": np.array([register._all[name].confidence for name in rows]),
        "mean": np.array([own.mean() for own in chances]),
        "independent": np.array([1 - np.prod(1 - own) for own in chances]),
    }
    result = {
        "rows": len(rows),
        "rows_of_several": int(several.sum()),
        "mentions": calibration_scores(np.concatenate(chances), np.concatenate(rights) > 0),
    }
    for method, own in methods.items():
        result[method] = calibration_scores(own, right) | {
            "ece_of_several": calibration_scores(own[several], right[several])["ece"],
            "wrong_at_0.99": int(np.sum(~right & (own >= 0.99))),
        }
    return result


def scale(count, in_document):
    """Counts so many mentions of 50,000 people and firms, who share their words freely."""
    rng = random.Random(0)
    syllables = [a + b for a in "bdfgklmnprstv" for b in "aeiou"]
    words = ["".join(rng.choices(syllables, k=3)).title() for _ in range(5_000)]
    names = [(rng.choice(["PER", "ORG"]), *rng.choices(words, k=2)) for _ in range(50_000)]
    register, start = Register(), time.process_time()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for number in range(0, count, 2):
        label, first, last = rng.choice(names)
        register.add(f"{first} {last}", label, rng.uniform(0.5, 1))
        register.add(last if label == "PER" else first, label, rng.uniform(0.5, 1))
        if not (number + 2) % in_document:
            register.end_document()
    register.end()
    rows = sum(1 for _ in register.rows())
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1_024
    return {"rows": rows, "seconds": time.process_time() - start, "megabytes": megabytes}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=["grouping", "confidence", "scale"])
    parser.add_argument("--model", default="fast")
    parser.add_argument("--test", action="store_true", help="also group GUM's test half")
    args = parser.parse_args()
    if args.what == "grouping":
        chosen = [*halves(args.data).items()][: 1 + args.test]
        save("entities_grouping", {half: grouping(paths) for half, paths in chosen})
    elif args.what == "confidence":
        runner = Runner(cached(args.model), TagSettings())
        corpora = {name: corpus(args.data / name) for name in (UNER, TEST)}
        corpora["wikipedia"] = [s._replace(document=n) for n, s in enumerate(wikipedia(args.data))]
        result = {name: confidence(*tagged(runner, own)) for name, own in corpora.items()}
        save(f"entities_confidence_{Path(args.model).stem}", result)
    else:
        runs = [(250_000, 20), (1_000_000, 20), (1_000_000, 1_000_000)]
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            results = pool.starmap(scale, runs, chunksize=1)
        keys = (f"{count} mentions, {size} in a document" for count, size in runs)
        save("entities_scale", dict(zip(keys, results, strict=True)))


if __name__ == "__main__":
    main()

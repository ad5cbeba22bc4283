"""Trains the bundled taggers. The model card says where the corpora come from.

    python data_scripts/bundled_taggers.py data runs/ner accurate multilingual fast

What the work folder holds already is not made again, and an interrupted training resumes.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from firms import made_up_firms
from letters import made_up_letters
from symbnn_apps._files.files import atomic_write
from symbnn_apps.ner import Tagger, train
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import OUTSIDE, to_tags
from symbnn_apps.ner._corpora.sentences import Sentence, in_passages, passages_from_sentences
from symbnn_apps.ner._text.document import Document

CONLL, CONLL_DEV, CONLL_TEST = (f"conll2003/eng.{part}" for part in ("train", "testa", "testb"))
BTC, BTC_DEV = "btc/btc.train", "btc/btc.dev"
WNUT, WNUT_DEV = "wnut17/wnut17train.conll", "wnut17/emerging.dev.conll"
DANISH, DANISH_DEV = (f"uner-danish/da_ddt-ud-{part}.iob2" for part in ("train", "dev"))
PORTUGUESE, PORTUGUESE_DEV = (f"uner-portuguese/pt_bosque-ud-{p}.iob2" for p in ("train", "dev"))
UNER_DEV = "uner-ewt/en_ewt-ud-dev.iob2"
ENCODERS = {"accurate": "FacebookAI/roberta-base", "multilingual": "FacebookAI/xlm-roberta-base"}

_LETTERS = 500
_FIRMS = 600
_WNUT_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
_MASC_GENRES = (
    "blog email essays ficlets govt-docs jokes journal letters newspaper spam travel-guides"
)


def read(path: Path) -> list[Sentence]:
    """Reads a labelled file."""
    return read_corpus(path, Columns(), "utf-8")


def written(path: Path, sentences: Iterable[Sentence]) -> Path:
    """Writes a CoNLL file, unless it exists."""
    if not path.exists():
        with atomic_write(path) as stream:
            for _, document in itertools.groupby(sentences, lambda sentence: sentence.document):
                stream.write(b"-DOCSTART-\tO\n\n")
                for tokens, tags, *_ in document:
                    stream.write(("".join(map("{}\t{}\n".format, tokens, tags)) + "\n").encode())
    return path


def wnut(path: Path) -> Iterator[Sentence]:
    """Yields WNUT-17 with three types, less the @-mentions, which it leaves unlabelled."""
    for sentence in read(path):
        pairs = zip(sentence.tokens, sentence.tags, strict=True)
        if kept := [(token, tag) for token, tag in pairs if token[0] != "@" or token == "@"]:
            types = [(tag[:2], _WNUT_TYPES.get(tag[2:])) for _, tag in kept]
            tags = [prefix + label if label else OUTSIDE for prefix, label in types]
            yield sentence._replace(tokens=[token for token, _ in kept], tags=tags)


def masc(data: Path) -> Iterator[Sentence]:
    """Yields MASC's written genres without tags, less any document that UNER's dev set quotes."""
    folder = data / "masc_tagged"
    scored = {"".join(s.tokens) for s in read(data / UNER_DEV) if len(s.tokens) > 7}
    rows = map(str.split, (folder / "categories.txt").read_text("utf-8").splitlines())
    for number, (name, *_, genre) in enumerate(rows):
        if genre in _MASC_GENRES.split() and (folder / name).exists():
            lines = (folder / name).read_text("utf-8").splitlines()
            words = ([pair.rpartition("_")[0] for pair in line.split()] for line in lines)
            sentences = [
                own for own in ([*filter(None, each)] for each in words) if 0 < len(own) < 200
            ]
            if scored.isdisjoint(map("".join, sentences)):
                yield from (Sentence(tokens, [], [], number, 0) for tokens in sentences)


def model_labelled(model: Path, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yields the sentences with a model's tags."""
    groups = list(in_passages(sentences))
    documents = (Document("", passages_from_sentences(group)) for group in groups)
    for group, tagged in zip(groups, Tagger(model)._tagged(documents), strict=True):
        tags = iter(to_tags(tagged.spans, len(tagged.passage.tokens)))
        yield from (s._replace(tags=[*itertools.islice(tags, len(s.tokens))]) for s in group)


def corpora(name: str, data: Path, work: Path) -> tuple[list[Path], list[Path]]:
    """Returns a bundled model's training and dev files, making those that are derived."""

    def letters(file: str, sources: Sequence[str]) -> Path:
        return written(
            work / file, made_up_letters([s for f in sources for s in read(data / f)], _LETTERS)
        )

    tweets = [data / BTC, written(work / "wnut.conll", wnut(data / WNUT))]
    posts = [data / BTC_DEV, written(work / "wnut-dev.conll", wnut(data / WNUT_DEV))]
    if name == "multilingual":
        own = letters("open-letters.conll", [DANISH, PORTUGUESE, BTC])
        dev = [data / DANISH_DEV, data / PORTUGUESE_DEV, *posts]
        danish = [data / DANISH] * 3  # It has the fewest entities.
        return [*danish, data / PORTUGUESE, *tweets, own], dev
    files = [data / CONLL, *tweets, letters("letters.conll", [CONLL, BTC])]
    if name == "fast":
        teacher = trained("accurate", data, work)
        files.append(written(work / "masc.conll", model_labelled(teacher, masc(data))))
        files.append(written(work / "firms.conll", made_up_firms(read(data / CONLL), _FIRMS)))
        files += [data / CONLL] * 2  # The other text would otherwise cost it F1 on news.
    return files, [data / CONLL_DEV, *posts]


def trained(name: str, data: Path, work: Path) -> Path:
    """Returns the file of a model, after training it if the work folder lacks it."""
    if not (out := work / f"{name}.tagger").exists():
        resume = Path(f"{out}.checkpoint").exists()
        files, dev = corpora(name, data, work)
        epochs = {"accurate": 8, "multilingual": 5, "fast": 12}[name]
        train(
            files, dev, out, encoder=ENCODERS.get(name), epochs=epochs, resume=resume, progress=True
        )
    return out


def main() -> None:
    """Prints each model's path. Copy it into apps/symbnn_apps/ner/data to bundle it."""
    parser = argparse.ArgumentParser(description="Train the bundled taggers.")
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("work", type=Path, help="a folder for derived corpora and the models")
    parser.add_argument("names", nargs="+", choices=["fast", *ENCODERS])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        print(trained(name, args.data, args.work))


if __name__ == "__main__":
    main()

"""Trains the bundled taggers. The model card says where the corpora come from.

    python data_scripts/open_corpus.py data runs/ner/open --teacher TEACHER/bin/python
    python data_scripts/bundled_taggers.py data runs/ner fast accurate multilingual

What the work folder holds already is not made again, and an interrupted training resumes.
"""

import argparse
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from firms import made_up_firms
from letters import made_up_letters
from symbnn_apps._files.files import atomic_write
from symbnn_apps.ner import Tagger
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import OUTSIDE, to_tags
from symbnn_apps.ner._corpora.sentences import Sentence, in_passages, passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._encoders.transformer.encoder import Transformer
from symbnn_apps.ner._model.saving import bundled_path, bundled_vectors, load_model, save_model
from symbnn_apps.ner._model.trained import Origin
from symbnn_apps.ner._settings import CONLL_TERMS, TrainSettings
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.pieces import PIECES, WORDS

CONLL, CONLL_DEV, CONLL_TEST = (f"conll2003/eng.{part}" for part in ("train", "testa", "testb"))
BTC, BTC_DEV = "btc/btc.train", "btc/btc.dev"
WNUT, WNUT_DEV = "wnut17/wnut17train.conll", "wnut17/emerging.dev.conll"
UNER_DEV = "uner-ewt/en_ewt-ud-dev.iob2"
LANGUAGES = {
    "danish": "da_ddt",
    "portuguese": "pt_bosque",
    "croatian": "hr_set",
    "slovak": "sk_snk",
    "chinese": "zh_gsd",
}

_OPEN_TERMS = "CC BY 4.0, with the credits in tfp-symbnn's NOTICE"
_SHARE_ALIKE = "CC BY-SA 4.0, with the credits in tfp-symbnn's NOTICE"
_LETTERS = 500
_FIRMS = 600
_WNUT_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
_MASC_GENRES = (
    "blog email essays ficlets govt-docs jokes journal letters newspaper spam travel-guides"
)


def read(path: Path) -> list[Sentence]:
    """Reads a labelled file."""
    return read_corpus(path, Columns(), "utf-8")


def uner(data: Path, language: str, part: str = "train") -> list[Sentence]:
    """Reads one of `LANGUAGES`. Croatian also has a column of older tags, and a type OTH."""
    path = data / f"uner-{language}" / f"{LANGUAGES[language]}-ud-{part}.iob2"
    sentences = read_corpus(path, Columns(token=1, tag=2), "utf-8")
    return [s._replace(tags=[OUTSIDE if t[2:] == "OTH" else t for t in s.tags]) for s in sentences]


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


class Recipe(NamedTuple):
    """What one of the bundled models has of its own, besides its `corpora`."""

    terms: str
    epochs: int
    encoder: str | None = None
    layers: tuple[int, ...] = (2, 4, 6, 8, 10)
    cuts: str = PIECES


RECIPES = {
    "fast": Recipe(_OPEN_TERMS, 10),
    "accurate": Recipe(_OPEN_TERMS, 3, "FacebookAI/roberta-base", (2, 4, 6, 7)),
    "multilingual": Recipe(_SHARE_ALIKE, 3, "FacebookAI/xlm-roberta-base"),
    "conll-fast": Recipe(CONLL_TERMS, 12, cuts=WORDS),
    "conll-accurate": Recipe(CONLL_TERMS, 8, "FacebookAI/roberta-base", cuts=WORDS),
}


def open_text(work: Path, names: str) -> list[Path]:
    """Returns files that open_corpus.py wrote."""
    return [work / "open" / f"{name}.jsonl" for name in names.split()]


def corpora(name: str, data: Path, work: Path) -> tuple[list[Path], list[Path]]:
    """Returns a bundled model's training and dev files, making those that are derived."""

    def letters(file: str, *sources: list[Sentence]) -> Path:
        return written(work / file, made_up_letters([*itertools.chain(*sources)], _LETTERS))

    def languages(part: str, *names: str) -> list[Path]:
        return [written(work / f"{own}-{part}.conll", uner(data, own, part)) for own in names]

    if name in ("fast", "accurate"):
        files = open_text(work, "masc gum speeches wordnet btc wnut made-up contrasts")
        files += open_text(work, "swapped") * (name == "fast")  # It must know names by heart.
        return files, open_text(work, "btc-dev wnut-dev")  # People labelled their names.
    tweets = [data / BTC, written(work / "wnut.conll", wnut(data / WNUT))]
    posts = [data / BTC_DEV, written(work / "wnut-dev.conll", wnut(data / WNUT_DEV))]
    if name == "multilingual":
        sources = uner(data, "danish"), uner(data, "portuguese"), read(data / BTC)
        own = letters("open-letters.conll", *sources)
        files = languages("train", *LANGUAGES, "danish")  # It has the fewest entities.
        dev = languages("dev", *LANGUAGES)
        return [*files, *tweets, own, *open_text(work, "people")], [*dev, *posts]
    files = [data / CONLL, *tweets, letters("letters.conll", read(data / CONLL), read(data / BTC))]
    if name == "conll-fast":
        teacher = trained("conll-accurate", data, work)
        files.append(written(work / "masc.conll", model_labelled(teacher, masc(data))))
        files.append(written(work / "firms.conll", made_up_firms(read(data / CONLL), _FIRMS)))
        files += [data / CONLL] * 2  # The other text would otherwise cost it F1 on news.
    return files, [data / CONLL_DEV, *posts]


def encoder_of(recipe: Recipe) -> Encoder:
    """Returns the encoder, which keeps its states on disk."""
    if recipe.encoder is None:
        return bundled_vectors()
    encoder = dataclasses.replace(Transformer.named(recipe.encoder), layers=recipe.layers)
    return encoder.training(progress=True)


def trained(name: str, data: Path, work: Path) -> Path:
    """Returns the file of a model, after training it if the work folder lacks it."""
    if not (out := work / f"{name}.tagger").exists():
        from symbnn_apps.ner._training.fit import fit_tagger

        recipe, resume = RECIPES[name], Path(f"{out}.checkpoint").exists()
        files = Corpora.read(*corpora(name, data, work), Columns(), "utf-8", recipe.cuts)
        settings, origin = TrainSettings(epochs=recipe.epochs), Origin(recipe.terms)
        encoder = encoder_of(recipe)
        fit_tagger(files, encoder, settings, out, origin=origin, resume=resume, progress=True)
    return out


def main() -> None:
    """Trains the models that are named, and puts them into the package."""
    parser = argparse.ArgumentParser(description="Train the bundled taggers.")
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("work", type=Path, help="a folder for derived corpora and the models")
    parser.add_argument("names", nargs="+", choices=RECIPES)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        model = load_model(trained(name, args.data, args.work))
        save_model(model, bundled_path(name), to_bundle=True)


if __name__ == "__main__":
    main()

"""The training and dev corpora, read and checked before TensorFlow starts."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.sentences import Sentence, in_passages, labels_of, respelt
from symbnn_apps.ner._limits import MAX_LABELS
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS
from symbnn_apps.ner._text.pieces import PIECES

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 50_000  # Tokens of one file.


class Corpus(NamedTuple):
    """A file's sentences, and the types that it labels. Its O may hide an entity of any other."""

    name: str
    sentences: list[Sentence]
    labels: list[str]


class Corpora(NamedTuple):
    """Corpora to train on, corpora to stop and calibrate by, and the model's entity types."""

    train: list[Corpus]
    dev: list[Corpus]
    labels: list[str]
    is_held_out: bool = False  # Whether `dev` was cut from the training files.
    cuts: str = PIECES

    @classmethod
    def read(
        cls,
        train: Sequence[PathLike],
        dev: Sequence[PathLike],
        columns: Columns,
        encoding: str,
        cuts: str = PIECES,
    ) -> "Corpora":
        """Reads the files, and refuses those that no tagger can be trained on.

        Without dev files, a part of each training file is held out.
        """
        labels: list[str] = []

        def corpus_in(path: PathLike) -> Corpus:
            sentences = respelt(read_corpus(path, columns, encoding, cuts), labels)
            return Corpus(str(path), sentences, labels_of(sentences))

        training = []
        for corpus in map(corpus_in, train):
            training.append(corpus)
            labels = sorted({*labels, *corpus.labels})
            if len(labels) > MAX_LABELS:
                raise InputError(
                    f"{corpus.name}: makes {len(labels):,} types, and the limit is {MAX_LABELS}"
                )
        if not labels:
            raise InputError(f"{training[0].name}: holds no entities, since every tag is O")
        # A file with no entity at all can only be meant to show what is not one.
        training = [corpus._replace(labels=corpus.labels or labels) for corpus in training]
        if not dev:
            kept, held = zip(*map(_hold_out, training), strict=True)
            if not any(labels_of(corpus.sentences) for corpus in held):
                raise InputError(
                    f"{training[0].name}: has too few sentences with entities to hold some out; "
                    "label more, or give --dev"
                )
            return cls([*kept], [corpus for corpus in held if corpus.sentences], labels, True, cuts)
        return cls(training, [*map(corpus_in, dev)], labels, cuts=cuts)

    def with_labels(self, labels: list[str]) -> "Corpora":
        """Settles the model's types, and refuses a dev file that has none of them."""
        if self.is_held_out:
            return self._replace(labels=labels)
        dev = []
        for name, sentences, _ in self.dev:
            sentences = respelt(sentences, labels)
            dev.append(Corpus(name, sentences, labels_of(sentences)))
            if set(labels).isdisjoint(dev[-1].labels):
                raise InputError(f"{name}: holds no entity of any type that the model will have")
        return self._replace(dev=dev, labels=labels)

    def parts(self, heads: int) -> "Parts":
        """Holds out a further part for each further head, unless there are too few entities."""
        rest, held = self.train, [self.dev]
        while self.is_held_out and len(held) < heads:
            kept, own = zip(*map(_hold_out, rest), strict=True)
            if not any(labels_of(corpus.sentences) for corpus in own):
                break
            rest = [*kept]
            held.append([corpus for corpus in own if corpus.sentences])
        return Parts(rest, held) if len(held) == heads else Parts(self.train, [self.dev])


class Parts(NamedTuple):
    """Corpora that every head learns from, and those that score the heads.

    With one part in `held`, it scores all the heads together, and none learns from it. Otherwise
    each head has a part, which the other heads learn from.
    """

    shared: list[Corpus]
    held: list[list[Corpus]]


def _hold_out(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Sets aside runs of sentences at random, but never a type's last example."""
    tokens = sum(len(sentence.tokens) for sentence in corpus.sentences)
    runs = list(in_passages(corpus.sentences, min(PASSAGE_TOKENS, tokens // 100)))
    types = [set(labels_of(run)) for run in runs]
    left = {label: sum(label in own for own in types) for label in corpus.labels}
    room, has_entity = min(_HELD_OUT_SHARE * tokens, _MOST_HELD_OUT), False
    held: set[int] = set()
    for place in random.Random(0).sample(range(len(runs)), len(runs)):
        is_wanted = room > 0 or (types[place] and not has_entity)
        if is_wanted and len(held) + 1 < len(runs) and all(left[t] > 1 for t in types[place]):
            held.add(place)
            room -= sum(len(sentence.tokens) for sentence in runs[place])
            left |= {label: left[label] - 1 for label in types[place]}
            has_entity |= bool(types[place])
    kept, dev = (
        corpus._replace(sentences=[s for i, r in enumerate(runs) if (i in held) == side for s in r])
        for side in (False, True)
    )
    return kept, dev

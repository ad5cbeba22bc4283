"""Tagged corpora as the network's training rows."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._corpora.schemes import class_names, to_spans, to_tags
from symbnn_apps.ner._corpora.sentences import Sentence, in_passages, passages_from_sentences
from symbnn_apps.ner._corpora.training_set import Corpora, Corpus
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._text.batch import Batch, mentions, number, runs
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS, group_up_to
from symbnn_apps.ner._training.variations import VARIED_SHARE, copies_of

_FEWEST_STEPS = 20  # In an epoch; a very small corpus is repeated.
_SHORTEST_ROW = 64
_MOST_TOKENS_TO_COPY_OFTEN = 1_500_000  # A larger corpus is varied enough, and copies cost memory.


class TokenRows(NamedTuple):
    """(rows, tokens, 4) network inputs, with each token's target and weight, 0 for padding.

    Where the heads learn from different parts, the weights have a last axis of heads.
    """

    indices: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


_Piece = list[np.ndarray]
"""A passage: for each sentence, a (tokens, 3) array of token number, target and part."""


class Examples:
    """Encodes corpora and varied copies of them once, and packs rows that index that `encoding`.

    Args:
        corpora: What to train on and to score. Entities of other types count as outside.
        encoder: Turns the tokens into vectors.
        replicas: Devices that share each batch. A batch has a row for each, and at least two.
        heads: With more than one, each may hold out a part of its own. See `Parts`.

    Attributes:
        allowed: For each target, which classes agree with it. The first targets are the classes.
            Then comes each corpus's O, which also allows the types that it does not label.
        held: The corpora that score all the heads, or those that score each.
        shares: Each head's weight for the tokens of each part. It has one column if they are alike.
        weights_axis: The shape that this adds to the weights of `TokenRows`.
    """

    def __init__(
        self, corpora: Corpora, encoder: Encoder, replicas: int = 1, heads: int = 1
    ) -> None:
        shared, self.held = corpora.parts(heads)
        own = np.eye(len(self.held), dtype=np.float32)
        self.shares = np.vstack([np.ones_like(own[0]), 1 - own, len(own) * own])
        self.weights_axis = [len(own)] if len(own) > 1 else []
        train, dev = [(corpus, 0) for corpus in shared], [(corpus, 0) for corpus in corpora.dev]
        if len(self.held) > 1:
            held = [(corpus, n) for n, part in enumerate(self.held, start=1) for corpus in part]
            train, dev = train + held, [(corpus, n + len(own)) for corpus, n in held]

        self.tokens = sum(len(s.tokens) for corpus, _ in train for s in corpus.sentences)
        self._batch_rows = max(2, replicas)
        self._row_length = int(np.clip(self.tokens // 200, _SHORTEST_ROW, PASSAGE_TOKENS))
        self.steps = max(
            _FEWEST_STEPS, math.ceil(self.tokens / self._row_length / self._batch_rows)
        )
        if encoder.is_contextual:  # It pays for every copy, so only a small corpus gets several.
            self._copies = np.clip(30_000 / self.tokens, 0.5, 2)
        else:
            self._copies = 4 if self.tokens <= _MOST_TOKENS_TO_COPY_OFTEN else 0.5

        names = class_names(corpora.labels)
        self._class_of = {name: index for index, name in enumerate(names[1:], start=1)}
        outsides = [[True] + [n[2:] not in c.labels for n in names[1:]] for c, _ in train + dev]
        self.allowed = np.vstack([np.eye(len(names), dtype=bool), outsides])
        self._outsides = itertools.count(len(names))
        self._encoded: list[list[Sentence]] = []
        self._count = 0
        self._train = [v for source in train for v in self._add(*source, self._copies)]
        self._dev = [[v[0][0] for v in self._add(*source, 0)] for source in dev]

        batch = Batch.of([p for group in self._encoded for p in passages_from_sentences(group)])
        self.encoding = encoder.encode(batch)
        self._caseless = number(map(str.lower, batch.words))[1][batch.word]

    def _add(self, corpus: Corpus, part: int, copies: float) -> list[list[list[_Piece]]]:
        """Returns the versions of each passage, the original first."""
        outside = next(self._outsides)
        return [
            [
                [self._piece(sentences, outside, part) for sentences in version]
                for version in ([passage], *copies_of(passage, copies))
            ]
            for passage in in_passages(corpus.sentences)
        ]

    def _piece(self, sentences: list[Sentence], outside: int, part: int) -> _Piece:
        self._encoded.append(sentences)
        tags = (to_tags(to_spans(s.tags), len(s.tags), "BIOES") for s in sentences)
        targets = [self._class_of.get(tag, outside) for tag in itertools.chain.from_iterable(tags)]
        tokens = self._count + np.arange(len(targets))
        numbered = np.column_stack([tokens, targets, np.full_like(tokens, part)])
        self._count += len(targets)
        return np.split(numbered, np.cumsum([len(s.tokens) for s in sentences])[:-1])

    def training_tokens(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the row in `encoding`, target and part of each token, the copies' included."""
        pieces = (piece for versions in self._train for version in versions for piece in version)
        token, targets, parts = np.concatenate([*itertools.chain.from_iterable(pieces)]).T
        return self.encoding.row[token], targets, parts

    def dev(self, corpus: int | None = None) -> TokenRows:
        """Returns one of the dev corpora, or all, with every passage whole."""
        pieces = [*itertools.chain(*self._dev)] if corpus is None else self._dev[corpus]
        return self._rows(pieces, max(_SHORTEST_ROW, *(sum(map(len, p)) for p in pieces)))

    def epoch(self, epoch: int, seed: int) -> TokenRows:
        """Returns `steps` batches along a first axis. They depend only on the arguments."""
        rng = np.random.default_rng([seed, epoch])
        needed = self.steps * self._batch_rows
        repeats = math.ceil(needed * self._row_length / self.tokens - 0.01)
        pieces = [
            piece for versions in self._train * repeats for piece in self._pick(versions, rng)
        ]
        rows = self._rows([pieces[i] for i in rng.permutation(len(pieces))], self._row_length)
        chosen = np.resize(rng.permutation(len(rows.indices)), needed)
        return TokenRows(*(array[chosen.reshape(self.steps, self._batch_rows)] for array in rows))

    def _pick(self, versions: Sequence[list[_Piece]], rng: np.random.Generator) -> list[_Piece]:
        """Takes a passage or, now and then, a copy of it, and cuts it to fit a row."""
        is_varied = len(versions) > 1 and rng.random() < VARIED_SHARE / min(self._copies, 1)
        length = self._row_length
        pieces: list[_Piece] = []
        for piece in versions[int(rng.integers(1, len(versions))) if is_varied else 0]:
            parts = [s[start : start + length] for s in piece for start in range(0, len(s), length)]
            pieces += group_up_to(((len(part), part) for part in parts), length)
        return pieces

    def _rows(self, pieces: Sequence[_Piece], length: int) -> TokenRows:
        packed = _first_fit(pieces, length)
        indices = np.zeros((len(packed), length, 4), np.int32)
        indices[..., 1:] = length - 1  # Padding is a sentence, passage and group of its own.
        targets = np.zeros(indices.shape[:2], np.int32)
        parts = np.full_like(targets, -1)
        for row, members in enumerate(packed):
            sentences = [sentence for piece in members for sentence in piece]
            token, row_targets, row_parts = np.concatenate(sentences).T
            sentence = runs([len(sentence) for sentence in sentences])
            passage = runs([len(piece) for piece in members])[sentence]
            mention = mentions(passage, self._caseless[token])
            columns = [self.encoding.row[token], sentence, passage, mention]
            indices[row, : len(token)] = np.stack(columns, axis=1)
            targets[row, : len(token)] = row_targets
            parts[row, : len(token)] = row_parts
        # Keras divides by the number of places, and the ELBO is a mean over real tokens.
        is_real = (parts >= 0).astype(np.float32)
        weights = self.shares[parts] * (is_real / is_real.mean())[..., None]
        return TokenRows(indices, targets, weights.reshape(*targets.shape, *self.weights_axis))


def _first_fit(pieces: Sequence[_Piece], length: int) -> list[list[_Piece]]:
    """Puts each passage in the first row that has room for it."""
    rows: list[list[_Piece]] = [[] for _ in pieces]
    room = np.full(len(pieces), length)
    used = 0
    for piece in pieces:
        size = sum(map(len, piece))
        row = int(np.argmax(room[: used + 1] >= size))
        rows[row].append(piece)
        room[row] -= size
        used = max(used, row + 1)
    return rows[:used]

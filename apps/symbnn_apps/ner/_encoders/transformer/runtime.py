"""Running a converted transformer: from a passage's tokens to a state for each."""

import bisect
import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import tokenizers

from symbnn_apps.ner._encoders.encoder import WHOLE_STEPS
from symbnn_apps.ner._onnx.graph import open_session
from symbnn_apps.ner._text.pieces import is_joint
from symbnn_apps.ner._text.spelling import CACHED_WORDS, LONGEST_READ, plain, unglued

_MOST_PIECES = 24  # Of one word.

# Tokens are spaced as prose is, whatever the source did, so that corpora and raw text read alike.
_NO_SPACE_BEFORE = frozenset([*",.;:!?)]%", "'s", "'S", "n't", "'re", "'ve", "'ll", "'d", "'m"])
_NO_SPACE_AFTER = frozenset("([$@#")
_ENDINGS = frozenset(".!?\"'")  # After any other token, a sentence ends with a new line.


class Runtime:
    """A converted transformer with its tokenizer. Threads may share it."""

    def __init__(self, path: str) -> None:
        self._session = open_session(path)
        properties = self._session.get_modelmeta().custom_metadata_map
        self._tokenizer = tokenizers.Tokenizer.from_str(properties["tokenizer"]).compile()
        self._first, *_, self._last = self._tokenizer.encode("a").ids
        self._new_line = self._split("\n")[:1]
        self._room = int(properties["window"]) - 2
        self._pieces = functools.lru_cache(CACHED_WORDS)(self._pieces_afresh)
        self._spelling = functools.cache(lambda piece: self._tokenizer.decode([piece]))
        self.width = self._run([]).shape[1]

    @staticmethod
    def properties(tokenizer: tokenizers.Tokenizer, window: int) -> dict[str, str]:
        """Returns what a converted file must hold besides its graph."""
        return {"tokenizer": tokenizer.to_str(), "window": str(window)}

    def states(self, tokens: Sequence[str], lengths: Sequence[int]) -> np.ndarray:
        """Returns the mean state of each token's pieces, as int8. `lengths` are the sentences'."""
        ends = set(itertools.accumulate(lengths))
        own: list[list[int]] = []
        words = [plain(token[:LONGEST_READ]) for token in tokens]
        for first, end in _unspaced_runs(tokens, ends):
            before = tokens[first - 1] if first else ""
            space = "" if words[first] in _NO_SPACE_BEFORE or before in _NO_SPACE_AFTER else " "
            run = [space + words[first], *words[first + 1 : end]]
            own += (end - first > 1 and self._read_together(run)) or map(self._pieces, run)
        is_open = (place in ends and word not in _ENDINGS for place, word in enumerate(words, 1))
        added = [self._new_line if is_so else [] for is_so in is_open]
        sizes = np.array([[*map(len, own)], [*map(len, added)]])
        states = np.empty((len(tokens), self.width), np.int8)
        for first, end in windows(sizes.sum(axis=0), lengths, self._room):
            read = self._run([i for t in range(first, end) for i in (*own[t], *added[t])])
            starts = np.append(0, np.cumsum(sizes[:, first : end - 1].sum(axis=0)))
            counts = sizes[0, first:end]
            total = read[starts - (counts == 0)]  # Such a token lies within the piece before.
            for piece in range(1, counts.max()):
                total[counts > piece] += read[starts[counts > piece] + piece]
            total *= (WHOLE_STEPS / np.maximum(counts, 1)).astype(np.float32)[:, None]
            states[first:end] = np.clip(np.rint(total, out=total), -127, 127, out=total)
        return states

    def _split(self, text: str) -> list[int]:
        # A text that spells a special piece, such as [SEP], is read as ordinary characters.
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True
        ).ids

    def _pieces_afresh(self, word: str) -> list[int]:
        pieces = self._split(word.encode(errors="replace").decode()) or self._split("?")
        return pieces[: min(_MOST_PIECES, self._room - 1)]

    def _read_together(self, words: Sequence[str]) -> list[list[int]] | None:
        """Splits touching words as one text, and gives each the pieces that start in it.

        Returns None if the pieces do not spell the text, so that their places are unknown.
        """
        text = "".join(words)
        ids = self._split(text.encode(errors="replace").decode())
        spelt = [self._spelling(piece).strip() for piece in ids]
        if "".join(spelt) != text.strip():
            return None
        ends = [*itertools.accumulate(len(word.strip()) for word in words)]
        own: list[list[int]] = [[] for _ in words]
        for piece, start in zip(
            ids, itertools.accumulate(map(len, spelt), initial=0), strict=False
        ):
            own[min(bisect.bisect(ends, start), len(own) - 1)].append(piece)
        return [pieces[: min(_MOST_PIECES, self._room - 1)] for pieces in own]

    def _run(self, ids: Sequence[int]) -> np.ndarray:
        # One window at a time: with more, padding and a shared rounding would tie their results.
        inputs = {"ids": np.array([[self._first, *ids, self._last]], np.int64)}
        return self._session.run(None, inputs)[0][0, 1:-1]


def _unspaced_runs(tokens: Sequence[str], sentence_ends: set[int]) -> Iterator[tuple[int, int]]:
    """Yields the first token and the one after the last of each run of glued tokens."""
    first = 0
    for end, (token, following) in enumerate(itertools.pairwise([*tokens, " "]), 1):
        if end in sentence_ends or (token == unglued(token) and not is_joint(following)):
            yield first, end
            first = end


def windows(sizes: np.ndarray, lengths: Sequence[int], room: int) -> Iterator[tuple[int, int]]:
    """Cuts tokens of these sizes into runs of like size within `room`, between sentences if it can.

    Yields each run's first token, and the one after its last.
    """
    before, ends = np.append(0, np.cumsum(sizes)), np.cumsum(lengths)
    first = 0
    while first < len(sizes):
        left = before[-1] - before[first]
        cuts = np.arange(first + 1, np.searchsorted(before, before[first] + room, "right"))
        cuts = cuts[np.append(sizes, 1)[cuts] > 0]  # A window never opens inside a piece.
        whole = np.intersect1d(cuts, ends)
        cuts = whole if whole.size else cuts
        even = before[first] + left / math.ceil(left / room)
        end = int(cuts[np.abs(before[cuts] - even).argmin()])
        yield first, end
        first = end

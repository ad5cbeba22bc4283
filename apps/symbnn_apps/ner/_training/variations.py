"""Copies of passages as people also write them: in another case, or in lone sentences."""

import random
from collections.abc import Sequence

from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.sentences import Sentence

VARIED_SHARE = 0.3  # Of the passages in each epoch.

# How often each kind of copy is made, against the others.
_KINDS = {"lower": 8, "capitals": 3, "stray capitals": 8, "alone": 15}
_ALSO_ALONE = 0.15

Copy = list[list[Sentence]]
"""A passage's sentences, as one passage or several."""


def copies_of(passage: Sequence[Sentence], count: float) -> list[Copy]:
    """Returns `count` copies on average. They depend only on the passage, for the cache."""
    rng = random.Random(ascii([sentence.tokens for sentence in passage]))
    return [_copy(passage, rng) for _ in range(int(count + rng.random()))]


def _copy(passage: Sequence[Sentence], rng: random.Random) -> Copy:
    kinds = {k: n for k, n in _KINDS.items() if k != "alone" or len(passage) > 1}
    (kind,) = rng.choices([*kinds], [*kinds.values()])

    def written(token: str, tag: str) -> str:
        if kind == "stray capitals" and tag == OUTSIDE:  # As in headings and informal writing.
            chance = rng.random()
            return token.upper() if chance < 0.03 else token.capitalize() if chance < 0.2 else token
        return token.lower() if kind == "lower" else token.upper() if kind == "capitals" else token

    sentences = [s._replace(tokens=[*map(written, s.tokens, s.tags)]) for s in passage]
    is_broken_up = kind == "alone" or rng.random() < _ALSO_ALONE
    return [[sentence] for sentence in sentences] if is_broken_up else [sentences]

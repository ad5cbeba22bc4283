"""Noticing a document that is unlike the training text, by how few everyday words it has.

Prose on any subject is a third to a half everyday words of its language. Another language, code
and tables have far fewer.
"""

import collections
import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from symbnn_apps._files.errors import note
from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._text.document import Excerpt
from symbnn_apps.ner._text.spelling import unglued

_WORDS_OF_A_CORPUS = 100
_LEAST_CORPUS = 0.05  # Of the training text. A smaller one does not teach a language.
_SHARE_OF_USUAL = 0.5
_FEWEST_TOKENS = 40  # Fewer may lack everyday words by chance.
_LONGEST_TOKEN = 8  # In scripts without spaces, so many characters count as a token.
_MOST_NOTES = 5


class EverydayWords(NamedTuple):
    """Everyday words in lower case, and their least share of a familiar document's tokens."""

    words: frozenset[str] = frozenset()
    least_share: float = 0.0

    def extended(self, corpora: Corpora) -> "EverydayWords":
        """Adds each training corpus's commonest words, and finds their share in the dev corpora."""
        words = set(self.words)
        sizes = [sum(len(s.tokens) for s in corpus.sentences) for corpus in corpora.train]
        is_large = (size >= min(_LEAST_CORPUS * sum(sizes), max(sizes)) for size in sizes)
        for corpus in itertools.compress(corpora.train, is_large):
            pairs = (pair for s in corpus.sentences for pair in zip(s.tokens, s.tags, strict=True))
            counts = collections.Counter(t.lower() for t, tag in pairs if tag == OUTSIDE)
            common = [w for w, n in counts.most_common() if unglued(w).isalpha() and n > 2]
            words.update(common[:_WORDS_OF_A_CORPUS])
        usual = min(
            statistics.fmean(t.lower() in words for s in corpus.sentences for t in s.tokens)
            for corpus in corpora.dev
        )
        least = _SHARE_OF_USUAL * usual
        return EverydayWords(frozenset(words), min(least, self.least_share or least))

    def tally(self, tokens: Sequence[str]) -> tuple[int, int]:
        """Returns how many of the tokens are everyday words, and how many there are in all."""
        everyday = sum(map(self.words.__contains__, map(str.lower, tokens)))
        return everyday, max(len(tokens), sum(map(len, tokens)) // _LONGEST_TOKEN)

    def is_unfamiliar(self, everyday: int, tokens: int) -> bool:
        """Judges a document by its `tally`."""
        return tokens >= _FEWEST_TOKENS and everyday < self.least_share * tokens


class Watch:
    """Notes unfamiliar documents on standard error, once each, as their passages are read."""

    def __init__(self, familiarity: EverydayWords) -> None:
        self._familiarity = familiarity
        self._noted: set[str] = set()

    def over(self, read: Iterable[Excerpt]) -> Iterator[Excerpt]:
        """Yields what it reads. A document with no id, as a string from Python is, gets no note."""
        for document, own in itertools.groupby(read, lambda excerpt: excerpt[0]):
            # The records of one file share its id.
            is_due = document.id not in self._noted and len(self._noted) <= _MOST_NOTES
            everyday = tokens = 0
            for _, passage in own:
                if document.id and is_due:
                    more = self._familiarity.tally(passage.tokens)
                    everyday, tokens = everyday + more[0], tokens + more[1]
                yield document, passage
            if self._familiarity.is_unfamiliar(everyday, tokens):
                self._note(document.id)

    def _note(self, name: str) -> None:
        self._noted.add(name)
        if len(self._noted) <= _MOST_NOTES:
            note(
                f"note: {'standard input' if name == '-' else name} is unlike the text that "
                "this model learned from (another language, code or a table?), so expect more "
                "errors than the confidences say"
            )
        else:
            note("note: further documents are unfamiliar too, and are not listed")

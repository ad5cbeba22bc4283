"""Passages: the runs of whole sentences within which tokens share context."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

PASSAGE_TOKENS = 512

_Item = TypeVar("_Item")


class Passage(NamedTuple):
    """A stretch of one document. Joined in order, the passages' texts are its whole text.

    Attributes:
        text: The characters, with the white space around the tokens.
        offset: Where `text` starts in the document.
        tokens: The tokens of every sentence, as the encoder is to read them.
        starts: Where each token starts in the document.
        ends: Where each ends.
        lengths: Tokens in each sentence.
        non_names: The tokens, such as web addresses, that are no part of any name.
        section: Counts up at each break in the document that no context may cross.
        is_given: Whether a file gave the tokens, so that their spacing in `text` means nothing.
        is_final: Whether tags go with the tokens, so that no model may cut them further.
        mended: The `starts` of the tokens that open a sentence only for a model that reads words.
    """

    text: str
    offset: int
    tokens: list[str]
    starts: Sequence[int]
    ends: Sequence[int]
    lengths: list[int]
    non_names: Sequence[int] = ()
    section: int = 0
    is_given: bool = False
    is_final: bool = False
    mended: Sequence[int] = ()

    def extent(self, first: int, end: int) -> slice:
        """Returns the part of `text` that the tokens `first:end` cover."""
        return slice(self.starts[first] - self.offset, self.ends[end - 1] - self.offset)

    def parted(self, groups: Iterable[list[int]]) -> Iterator["Passage"]:
        """Yields a passage for each group of sentence lengths, from the first token on."""
        first, begin = 0, 0
        for lengths in groups:
            last = first + sum(lengths)
            end = self.starts[last] - self.offset if last < len(self.tokens) else len(self.text)
            own = self.tokens[first:last], self.starts[first:last], self.ends[first:last]
            barred = [i - first for i in self.non_names if first <= i < last]
            text, offset = self.text[begin:end], self.offset + begin
            yield Passage(text, offset, *own, [*filter(None, lengths)], barred, mended=self.mended)
            first, begin = last, end


def group_up_to(sized: Iterable[tuple[int, _Item]], limit: int) -> Iterator[list[_Item]]:
    """Groups consecutive (size, item) pairs. Only an item on its own may exceed `limit`."""
    group: list[_Item] = []
    total = 0
    for size, item in sized:
        if group and total + size > limit:
            yield group
            group, total = [], 0
        group.append(item)
        total += size
    if group:
        yield group

"""Documents: all that the tagger knows of where a text came from."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from symbnn_apps.ner._text.passages import Passage, group_up_to
from symbnn_apps.ner._text.pieces import WORDS, cut_passages

_CHARACTERS_PER_TOKEN = 64  # Bounds the text in a batch of passages with few tokens.


class Document:
    """A text to tag. A reader whose text is not its source's own characters overrides `locate`.

    Args:
        id: What the output calls the document's file.
        passages: Its text, cut up. They are read once, so that a document can be a stream.
        keys: What tells it from the file's other documents, as fields of the output.
    """

    def __init__(
        self, id: str, passages: Iterable[Passage], keys: Mapping[str, object] | None = None
    ) -> None:
        self.id = id
        self.passages = passages
        self.keys = keys or {}

    @property
    def name(self) -> str:
        """The file and the keys, as in `mail.jsonl:7`."""
        return ":".join([self.id, *map(str, self.keys.values())])

    def locate(self, passage: Passage, first: int, end: int) -> tuple[int, int, str]:
        """Returns the source's offsets and characters for a passage's tokens `first:end`."""
        return (
            passage.starts[first],
            passage.ends[end - 1],
            passage.text[passage.extent(first, end)],
        )


Excerpt = tuple[Document, Passage]
"""A passage, and the document that it is from."""


def excerpts(documents: Iterable[Document]) -> Iterator[Excerpt]:
    """Yields every passage of the documents, lazily."""
    return ((document, passage) for document in documents for passage in document.passages)


def cut_for(cuts: str, read: Iterable[Excerpt]) -> Iterator[Excerpt]:
    """Yields the passages as a model with these `cuts` reads them."""
    for document, own in itertools.groupby(read, lambda excerpt: excerpt[0]):
        passages = (passage for _, passage in own)
        for passage in passages if cuts == WORDS else cut_passages(passages):
            yield document, passage


def batches(read: Iterable[Excerpt], size: int) -> Iterator[list[Excerpt]]:
    """Groups passages up to `size` tokens."""
    return group_up_to(((_size(excerpt[1]), excerpt) for excerpt in read), size)


def _size(passage: Passage) -> int:
    return max(len(passage.tokens), len(passage.text) // _CHARACTERS_PER_TOKEN, 1)

"""Tagging strings from Python."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._model.results import Entity, Tagged, Token
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.tagging import tag_passages
from symbnn_apps.ner._settings import Listing, TagSettings
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.tokenizer import passages_from_text


class Tagger:
    """Finds named entities, and says how sure it is of each. It needs no TensorFlow.

    A tagger can be pickled. The copy of one with your own model holds that model whole.

    Args:
        model: A model's file, or a bundled one: "fast" (the default), "accurate", "multilingual"
            or, for research only, "conll-fast" or "conll-accurate".
        min_confidence: Leave out entities below this confidence. The default is the threshold
            that `ner calibrate --precision` stored in the model, and else 0.
        samples: Weight draws behind `tokens` (16 by default) and "vote" (50).
        seed: Seed of the draws. The same text and settings always give the same result.
        decode: "viterbi" takes the best valid tags of the posterior-mean network. "vote" gives
            each token the tag that wins the most draws, and is slower.
        batch_size: Tokens processed at once. It changes speed and memory, never results.
        encoder: A folder with the model's transformer, which is otherwise downloaded once.

    Raises:
        InputError: The file is not a usable tagger, or a setting is out of range.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        min_confidence: float | None = None,
        samples: int | None = TagSettings.samples,
        seed: int = TagSettings.seed,
        decode: str = TagSettings.decode,
        batch_size: int = TagSettings.batch_size,
        encoder: PathLike | None = None,
    ) -> None:
        self._listing = Listing(min_confidence=min_confidence)
        settings = TagSettings(samples, seed, decode, batch_size, encoder)
        self._runner = Runner.load(model, settings)

    @property
    def labels(self) -> list[str]:
        """The entity types that the model knows."""
        return list(self._runner.model.labels)

    @property
    def terms(self) -> str:
        """The terms that the model comes under, or "" if its file states none."""
        return self._runner.model.origin.terms

    @property
    def parent(self) -> str:
        """The name of the model that it was adapted from, or "" if there is none."""
        return self._runner.model.origin.parent

    def tag(self, text: str) -> list[Entity]:
        """Returns the entities of one text, in order."""
        return [entity for tagged in self._tagged_texts([text]) for entity in tagged.entities]

    def tag_many(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        """Yields what `tag` returns for each text, lazily, and much faster for short texts."""
        if isinstance(texts, str):
            raise TypeError("tag_many takes several texts; use tag for one")
        results = self._tagged_texts(texts)
        for _, of_one_text in itertools.groupby(results, lambda tagged: tagged.document):
            yield [entity for tagged in of_one_text for entity in tagged.entities]

    def tokens(self, text: str) -> list[Token]:
        """Returns every token of a text, with its tag, probabilities and uncertainty."""
        listing = dataclasses.replace(self._listing, tokens=True)
        results = tag_passages(self._runner, excerpts([_document(text)]), listing)
        return [token for tagged in results for token in tagged.tokens]

    def _tagged_texts(self, texts: Iterable[str]) -> Iterator[Tagged]:
        return self._tagged(map(_document, texts))

    def _tagged(self, documents: Iterable[Document]) -> Iterator[Tagged]:
        return tag_passages(self._runner, excerpts(documents), self._listing)


def _document(text: str) -> Document:
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, got {type(text).__name__}")
    # Even an empty text needs a passage, to keep its place among the results.
    return Document("", passages_from_text([text or " "]))

"""What tagging gives."""

from typing import Any, NamedTuple

from symbnn_apps.ner._corpora.schemes import Span
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.passages import Passage


class Entity(NamedTuple):
    """A named entity. For the text it was found in, `text[start:end]` is the entity's `text`.

    Attributes:
        start: Offset of the first character.
        end: Offset after the last character.
        text: The characters between.
        label: The type, such as "PER".
        confidence: Probability that the span and the type are both right: the posterior
            mean of that probability, p.
        aleatoric: The mean of p(1 − p): doubt that lies in the text.
        epistemic: The variance of p: doubt that lies in the weights.
    """

    start: int
    end: int
    text: str
    label: str
    confidence: float
    aleatoric: float
    epistemic: float


class Found(Entity):
    """An entity in a list that has near misses too, whose output says which is which."""

    near_miss = False

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"near_miss": self.near_miss}


class NearMiss(Found):
    """A span that plain tagging leaves out."""

    near_miss = True


class Token(NamedTuple):
    """A token, with the network's own, uncalibrated, view of it.

    Attributes:
        start: Offset of the first character.
        end: Offset after the last character.
        text: The characters between.
        tag: Its IOB2 tag among the entities found.
        probabilities: For every IOB2 tag, the mean over weight draws of its probability, p.
        aleatoric: The mean of p(1 − p), summed over tags.
        epistemic: The variance of p, summed over tags.
    """

    start: int
    end: int
    text: str
    tag: str
    probabilities: dict[str, float]
    aleatoric: float
    epistemic: float


class Tagged(NamedTuple):
    """A passage with its entities, the same as `spans` of its tokens, and perhaps its tokens."""

    document: Document
    passage: Passage
    entities: list[Entity]
    spans: list[Span]
    tokens: list[Token]

"""Where training starts when it adapts a trained model: the types to keep, and their weights."""

import collections
from typing import NamedTuple

import numpy as np
from scipy import linalg

from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._model.judging import decode
from symbnn_apps.ner._model.network.layout import Head
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._settings import TagSettings

_NEW_STDDEV = 0.3  # Of the prior of a new type's output weights.
_ALIKE = 0.5  # Of a new type's tokens, the share that an old type needs to give way to it.


class WarmStart(NamedTuple):
    """A trained model, rearranged for new corpora.

    Attributes:
        model: The model as it was.
        labels: The corpora's types, and those of the model's that stay.
        added: The types that the model did not have.
        replaced: The model's types whose entities the corpora call something else.
        heads: The model's weights for `labels`. They are the first values and the prior.
    """

    model: TaggerModel
    labels: list[str]
    added: list[str]
    replaced: list[str]
    heads: list[Head]

    @property
    def is_new(self) -> list[bool]:
        """Whether each of `labels` is added."""
        return [label in self.added for label in self.labels]

    @classmethod
    def of(cls, model: TaggerModel, corpora: Corpora) -> "WarmStart":
        """Tags the training text, to see what the corpora make of the model's entities."""
        old = {label.casefold(): label for label in model.labels}
        same = {new: old[new.casefold()] for new in corpora.labels if new.casefold() in old}
        added = [label for label in corpora.labels if label not in same]
        absent = [label for label in model.labels if label not in same.values()]
        seen = _overlaps(model, corpora) if added else collections.Counter()
        tags = (tag for corpus in corpora.train for s in corpus.sentences for tag in s.tags)
        sizes = collections.Counter(tag[2:] for tag in tags)
        replaced = [
            label
            for label in absent
            if sum(seen[label, new] for new in added) > seen[label, OUTSIDE]
            and any(seen[label, new] > _ALIKE * sizes[new] for new in added)
        ]
        kept = [label for label in absent if label not in replaced]

        labels = sorted([*corpora.labels, *kept])
        # A new type starts as the old one whose place it takes, or else as the mean of them all.
        sources = np.full((len(model.labels), len(labels)), 1 / len(model.labels), np.float32)
        for column, label in enumerate(labels):
            likest = max(model.labels, key=lambda old: seen[old, label])
            if label not in added or (likest in replaced and seen[likest, label]):
                own = likest if label in added else same.get(label, label)
                sources[:, column] = np.equal(model.labels, own)
        mixture = linalg.block_diag(np.float32(1), np.kron(sources, np.eye(4, dtype=np.float32)))
        is_new = np.append(False, np.repeat([label in added for label in labels], 4))
        heads = [_with_classes(head, mixture, is_new) for head in model.heads]
        return cls(model, labels, added, replaced, heads)


def _overlaps(model: TaggerModel, corpora: Corpora) -> collections.Counter[tuple[str, str]]:
    """Counts the tokens of each pair of a type that the model finds and a gold type or O."""
    runner = Runner(model, TagSettings())
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    for corpus in corpora.train:
        gold = [tag[2:] or OUTSIDE for sentence in corpus.sentences for tag in sentence.tags]
        for *_, found in decode(runner, corpus.sentences):
            seen.update((label, own) for start, end, label in found for own in gold[start:end])
    return seen


def _with_classes(head: Head, mixture: np.ndarray, is_new: np.ndarray) -> Head:
    output = {name: w @ mixture for name, w in head.items() if name.startswith("output_")}
    for part in ("kernel", "bias"):
        output[f"output_{part}_stddev"][..., is_new] = _NEW_STDDEV
    return head | output

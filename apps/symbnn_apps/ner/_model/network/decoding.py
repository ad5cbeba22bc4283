"""From each token's class scores to entities. Classes are in the order of `class_names`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BEGIN, INSIDE, END, SINGLE = range(4)

# By a class's remainder on division by 4. O counts as SINGLE in these.
_IS_OPEN = np.isin(range(4), (1 + BEGIN, 1 + INSIDE))
_CONTINUES = np.isin(range(4), (1 + INSIDE, 1 + END))
_SMALLEST = 1e-6
_NAME_TYPE = re.compile(  # And the other bundled types, of which no web address is a part either.
    "(?i)per(son)?|loc(ation)?|gpe|org(ani[sz]ation)?|misc|date|time|money|percent|address"
)


class Spans(NamedTuple):
    """A batch's entities in order: first token, the token after the last, and label number."""

    start: np.ndarray
    end: np.ndarray
    label: np.ndarray

    def tokens_and_classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns every token inside an entity, and the class that it has there."""
        lengths = self.end - self.start
        ends = lengths.cumsum()
        classes = (1 + INSIDE + 4 * self.label).repeat(lengths)
        classes[ends - lengths] += BEGIN - INSIDE
        classes[ends - 1] += np.where(lengths == 1, SINGLE - BEGIN, END - INSIDE)
        return (self.end - ends).repeat(lengths) + np.arange(len(classes)), classes

    def runs(self, tokens: int) -> list["Spans"]:
        """Parts the entities into runs with about so many tokens."""
        ends = (self.end - self.start).cumsum()
        if ends[-1] <= tokens:
            return [self]
        cuts = np.flatnonzero(np.diff(ends // tokens)) + 1
        return [Spans(*run) for run in np.hsplit(np.array(self), cuts)]


def is_open(classes: np.ndarray) -> np.ndarray:
    """Tells which classes need another token of their entity after them."""
    return _IS_OPEN[classes & 3]


def continues(classes: np.ndarray) -> np.ndarray:
    """Tells which classes need another token of their entity before them."""
    return _CONTINUES[classes & 3]


def softmax(logits: np.ndarray) -> np.ndarray:
    """Returns probabilities along the last axis."""
    rows = logits.reshape(-1, logits.shape[-1])
    # NumPy is slow to reduce short rows, and these two ways are not.
    weights = np.exp(rows - np.maximum.reduce(rows.T.copy())[:, None])
    weights /= np.einsum("rc->r", weights)[:, None]
    return weights.reshape(logits.shape)


def logit(probability: np.ndarray) -> np.ndarray:
    """Returns log odds, of at most a million to one."""
    probability = np.minimum(np.maximum(probability, _SMALLEST), 1 - _SMALLEST)
    return np.log(probability / (1 - probability))


def _joins(classes: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Tells whether an entity properly spans the gap before each token, and that after the last."""
    labels, joins = (classes - 1) >> 2, np.zeros(len(classes) + 1, bool)
    same = (labels[1:] == labels[:-1]) & (sentence[1:] == sentence[:-1])
    joins[1:-1] = same & is_open(classes[:-1]) & continues(classes[1:])
    return joins


def spans_of(classes: np.ndarray, sentence: np.ndarray) -> Spans:
    """Reads entities off any classes, valid or not, by the rules of `to_spans`."""
    is_cut, is_name = ~_joins(classes, sentence), classes > 0
    (start,), (last,) = (is_name & is_cut[:-1]).nonzero(), (is_name & is_cut[1:]).nonzero()
    return Spans(start, last + 1, (classes[start] - 1) // 4)


def rule_out_names(logits: np.ndarray, tokens: Sequence[int], labels: Sequence[str]) -> None:
    """Takes from tokens any chance of being in a name. A type such as URL stays open to them."""
    is_name = np.repeat([bool(_NAME_TYPE.fullmatch(label)) for label in labels], 4)
    logits[tokens, 1:] -= 1_000 * is_name


def vote(logits: np.ndarray) -> np.ndarray:
    """Returns the class that wins most of each token's (samples, classes) draws."""
    return (logits.argmax(axis=2)[..., None] == np.arange(logits.shape[2])).sum(1).argmax(axis=1)


def viterbi(logits: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Returns the valid BIOES classes with the highest total score in each sentence.

    Most sentences' best classes are valid already, and only the rest are searched. Even there, a
    token stays O if its next class would lose more than does mending the entities' roles.
    """
    classes = logits.argmax(axis=1)
    joins = _joins(classes, sentence)
    (faults,) = ((continues(classes) > joins[:-1]) | (is_open(classes) > joins[1:])).nonzero()
    if faults.size:
        names, mended = spans_of(classes, sentence).tokens_and_classes()
        losses = logits[names, classes[names]].astype(float) - logits[names, mended]
        loss = np.bincount(sentence[names], losses, sentence[-1] + 1)[sentence]
        (tokens,) = (np.bincount(sentence[faults], None, sentence[-1] + 1)[sentence] > 0).nonzero()
        scores = logits[tokens].astype(float)
        may_be_name = scores[:, 0] - scores[:, 1:].max(axis=1) <= loss[tokens]
        tokens, scores = tokens[may_be_name], scores[may_be_name]
        classes[tokens] = _search(scores, sentence[tokens] + tokens - np.arange(len(tokens)))
    return classes


def _search(scores: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Runs the Viterbi recursion on all sentences at once, in time linear in the classes."""
    edges = np.flatnonzero(np.diff(sentence, prepend=-1, append=-1))
    first, lengths = edges[:-1], np.diff(edges)
    steps = [first[lengths > place] + place for place in range(1, lengths.max())]
    begin, inside, end = (scores[:, 1 + role :: 4] for role in (BEGIN, INSIDE, END))
    alone = scores[:, ::4]  # O, and each type's SINGLE.
    best_alone = alone.max(axis=1)

    # The best total before each token: with no entity open, and with one of each type.
    closed, opened = np.zeros(len(scores)), np.full(end.shape, -np.inf)
    for tokens in steps:
        last = tokens - 1
        out, within = closed[last], opened[last]
        closed[tokens] = np.maximum(out + best_alone[last], (within + end[last]).max(axis=1))
        opened[tokens] = np.maximum(out[:, None] + begin[last], within + inside[last])

    # A token takes its best class that leaves nothing open, unless the next one continues.
    ended = opened + end
    is_end = ended.max(axis=1) > closed + best_alone
    classes = np.where(is_end, 1 + END + 4 * ended.argmax(axis=1), 4 * alone.argmax(axis=1))
    is_inside = opened + inside > closed[:, None] + begin
    for tokens in reversed(steps):
        last = tokens[continues(classes[tokens])] - 1
        label = (classes[last + 1] - 1) // 4
        classes[last] = 1 + 4 * label + is_inside[last, label]
    return classes

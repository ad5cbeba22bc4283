"""What a person has decided, as it is on disk.

Finished sentences are the labels file, and unfinished ones a hidden file beside it. Each is
replaced whole, so no kill can leave half a record.
"""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write, reserved
from symbnn_apps._files.source import opened
from symbnn_apps.ner._corpora.json_records import json_records
from symbnn_apps.ner._output.writers import json_lines
from symbnn_apps.ner._workflows.review.items import Guess, Item, key_of

_MAX_LABEL_CHARACTERS = 100


class ReviewMark(NamedTuple):
    """An entity in a sentence. It is `checked` once the person has accepted or changed it."""

    start: int
    end: int
    label: str
    checked: bool


class State(NamedTuple):
    """A sentence's entities, in order, and whether the person has said that they are all."""

    marks: tuple[ReviewMark, ...]
    finished: bool

    @classmethod
    def initial(cls, item: Item) -> "State":
        """Returns the state that nobody has touched."""
        return cls(
            tuple(ReviewMark(*g[:3], checked=False) for g in item.guesses if g.marked), False
        )

    @classmethod
    def parse(cls, spans: Any, text: str, finished: bool) -> "State":
        """Reads the spans of a record or a request.

        Raises:
            ValueError: They are not labelled stretches of `text` that lie apart.
        """
        if not isinstance(spans, list) or not all(_is_span(span, text) for span in spans):
            raise ValueError("expected spans with a start and end within the text, and a label")
        marks = sorted(
            ReviewMark(s["start"], s["end"], s["label"], finished or s.get("checked") is True)
            for s in spans
        )
        if any(earlier.end > later.start for earlier, later in itertools.pairwise(marks)):
            raise ValueError("two spans overlap")
        return cls(tuple(marks), finished)

    def guesses(self, item: Item) -> list[Guess]:
        """Returns the entities, of which a person's own are certain, and the hints that stand."""
        odds = {guess[:3]: guess.confidence for guess in item.guesses}
        hints = [] if self.finished else [guess for guess in item.guesses if not guess.marked]
        return [Guess(*mark[:3], odds.get(mark[:3], 1.0), True) for mark in self.marks] + [
            hint for hint in hints if not any(overlap(hint, mark) for mark in self.marks)
        ]

    @property
    def version(self) -> str:
        """A digest, by which a page that is out of date is known."""
        return key_of(repr(self))


def overlap(one: Sequence[Any], other: Sequence[Any]) -> bool:
    """Tells whether two things that begin with a start and an end share a character."""
    return one[0] < other[1] and other[0] < one[1]


def _is_span(span: Any, text: str) -> bool:
    match span:
        case {"start": int(start), "end": int(end), "label": str(label)}:
            is_named = 0 < len(label.strip()) <= _MAX_LABEL_CHARACTERS
            return is_named and 0 <= start < end <= len(text) and not text[start:end].isspace()
    return False


class _Entry(NamedTuple):
    key: str
    state: State
    record: dict[str, Any]
    line: str


class _RecordFile:
    """A file of records with spans. Those of other texts, and other fields, stay as they are."""

    def __init__(self, path: Path, *, finished: bool) -> None:
        self._path = path
        self._finished = finished
        self._keep([], None)

    def refresh(self) -> None:
        """Reads the file, if it is not as it was last read or written."""
        if (stamp := self._current_stamp()) != self._stamp:
            self._keep(list(self._read()) if stamp else [], stamp)

    def put(self, item: Item, state: State | None) -> None:
        """Writes a sentence's state, or takes the sentence out."""
        if state is None and item.key not in self.states:
            return
        entries = [*self._entries]
        if state is not None and item.key not in self.states:
            entries.append(_Entry(item.key, state, {"id": item.id, "text": item.text}, ""))
        if state is None:
            entries = [entry for entry in entries if entry.key != item.key]
        else:
            entries = [self._with(state, e) if e.key == item.key else e for e in entries]
        if entries or self._finished:
            with atomic_write(self._path) as stream:
                stream.write("".join(entry.line for entry in entries).encode())
        else:
            self._path.unlink()
        self._keep(entries, self._current_stamp())

    def _with(self, state: State, entry: _Entry) -> _Entry:
        fields = ReviewMark._fields[:3] if self._finished else ReviewMark._fields
        spans = [dict(zip(fields, mark, strict=False)) for mark in state.marks]
        record = entry.record | {"spans": spans}
        return _Entry(entry.key, state, record, json_lines([record]))

    def _keep(self, entries: list[_Entry], stamp: tuple[int, ...] | None) -> None:
        self._entries, self._stamp = entries, stamp
        self.states = {entry.key: entry.state for entry in entries}
        self.texts = {entry.key: entry.record["text"] for entry in entries}
        self.names = {
            entry.record["text"][mark.start : mark.end]: mark.label
            for entry in entries
            for mark in entry.state.marks
        }

    def _current_stamp(self) -> tuple[int, ...] | None:
        with contextlib.suppress(FileNotFoundError):
            status = self._path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _read(self) -> Iterator[_Entry]:
        with opened(self._path) as source:
            records = list(json_records(source.chunks(), source.name))
        for record in records:
            text, spans = record.fields.get("text"), record.fields.get("spans")
            try:
                if record.unit != "line" or not isinstance(text, str):
                    raise ValueError('expected a line with "text" and "spans"')
                state = State.parse(spans, text, self._finished)
            except ValueError as error:
                raise InputError(f"{self._path}: {record.where}: {error}") from None
            yield _Entry(key_of(text), state, record.fields, json_lines([record.fields]))


class Decisions:
    """The `states` and `texts` of the sentences that a person has touched, by their keys."""

    def __init__(self, path: PathLike) -> None:
        self.name = str(path)
        self._labels = _RecordFile(Path(path), finished=True)
        target = Path(os.path.realpath(path))
        self._drafts = _RecordFile(target.with_name(f".{target.name}.unfinished"), finished=False)
        self.refresh()

    @property
    def names(self) -> dict[str, str]:
        """The type that each name has in the last finished sentence where it is an entity."""
        return self._labels.names

    def refresh(self) -> None:
        """Takes in what another program may have done to the files."""
        self._labels.refresh()
        self._drafts.refresh()
        self.states = self._drafts.states | self._labels.states
        self.texts = self._drafts.texts | self._labels.texts

    def state(self, item: Item) -> State:
        """Returns how a sentence stands."""
        return self.states.get(item.key) or State.initial(item)

    def save(self, item: Item, state: State | None) -> None:
        """Writes a state, or none. It enters a file before it leaves the other, and labels win."""
        if state and state.finished:
            self._labels.put(item, state)
            self._drafts.put(item, None)
        else:
            is_untouched = state == State.initial(item) and len(item.parts) == 1
            self._drafts.put(item, None if is_untouched else state)
            self._labels.put(item, None)
        self.refresh()


@contextlib.contextmanager
def open_decisions(path: PathLike) -> Iterator[Decisions]:
    """Yields the decisions kept in `path`, which need not exist, and bars a second review of it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a file, so labels cannot be kept in it")
    refusal = f"another review or command is writing {path}; use its page, or stop it"
    with reserved(path, force=True, refusal=refusal):
        try:
            decisions = Decisions(path)
        except InputError as error:
            raise InputError(f"{error}; --out must be new, or hold labelled records") from None
        yield decisions

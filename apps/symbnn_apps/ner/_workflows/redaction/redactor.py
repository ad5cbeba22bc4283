"""Redaction from Python."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._settings import Redaction, TagSettings
from symbnn_apps.ner._workflows.redaction.columns import ColumnVerdicts
from symbnn_apps.ner._workflows.redaction.opening.text import text_document
from symbnn_apps.ner._workflows.redaction.opening.values import open_record
from symbnn_apps.ner._workflows.redaction.pieces import Opened
from symbnn_apps.ner._workflows.redaction.placeholders import Pseudonyms
from symbnn_apps.ner._workflows.redaction.run import UNREAD_ADVICE, Run, running

_Result = TypeVar("_Result")


class Redactor:
    """Removes people, places, organisations and identifiers, as `symbnn ner redact` does.

    Args:
        model: A tagger's file, or the name of a bundled one, by default "accurate".
        labels: Remove only these types: the model's, or EMAIL, PHONE, ADDRESS, DATE and ID.
            Named here, DATE is all that the model calls one, with or without a day and a year.
        threshold: Also remove each word that has this chance of being in a person's name.
        pseudonyms: Write `[PER_1]`, `[PER_2]` and so on. The numbers hold for all calls.
        key: A file that keeps the pseudonyms between runs. It turns them on, and holds the names.
        always: Terms to remove wherever they stand.
        never: Terms to keep.
        encoder: A folder with the model's transformer, which is otherwise downloaded once.

    Raises:
        InputError: The model cannot be used, or a setting is out of range.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        labels: Sequence[str] | None = None,
        threshold: float = Redaction.threshold,
        pseudonyms: bool = False,
        key: PathLike | None = None,
        always: Iterable[str] = (),
        never: Iterable[str] = (),
        encoder: PathLike | None = None,
    ) -> None:
        if any(isinstance(own, str) for own in (labels, always, never)):
            raise TypeError("labels, always and never each take a list of strings, not one string")
        self._choices = Redaction(labels, threshold, pseudonyms, key, [*always], [*never])
        self._runner = Runner.load(model or Redaction.MODEL, TagSettings(encoder=encoder))
        self._pseudonyms = Pseudonyms()
        Run(self._runner, self._choices, self._pseudonyms)  # It refuses an unknown type.

    def redact(self, text: str) -> str:
        """Returns a text with placeholders such as `[PER]`, and all else as it was."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, got {type(text).__name__}")
        return self._results([text_document(text)], ColumnVerdicts())[0]

    def redact_records(self, records: Iterable[Mapping[Any, Any]]) -> list[dict[Any, Any]]:
        """Returns copies of dictionaries of any depth, whose keys are judged over all of them.

        A number or a date that goes becomes a placeholder's string.
        """
        records = list(records)
        if not all(isinstance(record, Mapping) for record in records):
            raise TypeError("records must be dictionaries; for a DataFrame, use to_dict('records')")
        return self._results([open_record(record) for record in records], ColumnVerdicts())

    def _results(
        self, documents: Sequence[Opened[_Result]], columns: ColumnVerdicts
    ) -> list[_Result]:
        with running(self._runner, self._choices, self._pseudonyms) as run:
            results = run.results(documents, columns)
        if run.unread:
            note(f"note: the input {UNREAD_ADVICE}")
        return results

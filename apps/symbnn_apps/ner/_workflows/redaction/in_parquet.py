"""Redacting the strings of a Parquet file, at any depth. The schema and all else stay."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from symbnn_apps._files.errors import note
from symbnn_apps._files.parquet import parquet_file
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources.fields import key_for, listed, no_field
from symbnn_apps.ner._sources.reading import Reading
from symbnn_apps.ner._workflows.redaction.editor import Editor, Text, Unit, applied
from symbnn_apps.ner._workflows.redaction.placeholders import Edit
from symbnn_apps.ner._workflows.redaction.record_fields import field_text, key_text

_Path = tuple[str, ...]
_BATCHES_IN_GROUP = 8
_TYPE_METADATA = (b"ARROW:", b"PARQUET:", b"pandas", b"org.apache.spark", b"_PL_CATEGORICAL")


def redact_parquet(source: Source, out: BinaryIO, reading: Reading, editor: Editor) -> None:
    """Writes the file again with its names replaced."""
    with parquet_file(source) as file:
        import pyarrow
        import pyarrow.parquet

        schema, names = _without_enum_values(file.schema_arrow), file.schema_arrow.names
        chosen = key_for(reading.text, names) or key_for(reading.text.partition(".")[0], names)
        if reading.text_field is not None and chosen is None:
            raise no_field(source.name, reading.text, names, "--text-field")
        kinds = [_leaves(field.type) for field in schema]
        read = [
            column
            for column, own in enumerate(kinds)
            if "string" in own or ("binary" in own and names[column] == chosen)
        ]
        if raw := [
            n for n, own in zip(names, kinds, strict=True) if "binary" in own and n != chosen
        ]:
            note(f"note: {source.name}: binary values are not read, and stay: {listed(raw)}")
        if keys := list(_free_metadata(schema, schema)):
            note(f"note: {source.name}: metadata is not read, and stays: {listed(keys)}")
        list(editor.results([Unit([key_text(n, reading) for n in names], len)], source.name))

        def units() -> Iterator[Unit[Any]]:
            for batch in file.iter_batches(2_048, use_threads=False):
                columns = [batch.column(column).to_pylist() for column in read]
                for row in range(batch.num_rows if read else 0):
                    cells = [(own, (names[n],)) for n, own in zip(read, columns, strict=True)]
                    yield _row_unit(cells, row, reading, chosen)
                yield Unit([], functools.partial(rebuilt, batch, columns))

        def rebuilt(batch: Any, columns: list[list[Any]], _: object) -> Any:
            arrays = batch.columns
            for column, values in zip(read, columns, strict=True):
                arrays[column] = pyarrow.array(values, schema.field(column).type)
            return pyarrow.RecordBatch.from_arrays(arrays, schema=schema)

        with pyarrow.parquet.ParquetWriter(out, schema, **_options(file)) as writer:
            group = []
            for batch in editor.results(units(), source.name):
                group += [] if batch is None else [batch]
                if len(group) == _BATCHES_IN_GROUP:
                    writer.write_table(pyarrow.Table.from_batches(group, schema))
                    group = []
            if group:
                writer.write_table(pyarrow.Table.from_batches(group, schema))


def _options(file: Any) -> dict[str, Any]:
    """Returns the writer's options that keep the file's compression and its kind of timestamps."""
    options: dict[str, Any] = {
        "use_deprecated_int96_timestamps": any(own.physical_type == "INT96" for own in file.schema)
    }
    if file.metadata.num_row_groups and file.metadata.num_columns:
        codec = file.metadata.row_group(0).column(0).compression.lower()
        options["compression"] = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
    return options


def _without_enum_values(schema: Any) -> Any:
    """Makes Polars' enums categories, since their values are listed in the schema."""
    for column, field in enumerate(schema):
        if any(key.startswith(b"_PL_ENUM") for key in field.metadata or {}):
            schema = schema.set(column, field.remove_metadata())
    return schema


def _free_metadata(holder: Any, fields: Iterable[Any]) -> Iterator[str]:
    """Yields the keys of metadata, at any depth, that does more than describe types."""
    for key in holder.metadata or {}:
        if not key.startswith(_TYPE_METADATA):
            yield key.decode(errors="replace")
    for field in fields:
        yield from _free_metadata(field, map(field.type.field, range(field.type.num_fields)))


def _leaves(kind: Any) -> set[str]:
    """Returns which of "string" and "binary" a type holds."""
    for wrapped in ("storage_type", "value_type"):
        if hasattr(kind, wrapped):
            return _leaves(getattr(kind, wrapped))
    if kind.num_fields:
        return {leaf for n in range(kind.num_fields) for leaf in _leaves(kind.field(n).type)}
    return {leaf for leaf in ("string", "binary") if leaf in str(kind)}


def _row_unit(
    cells: Sequence[tuple[list[Any], _Path]], row: int, reading: Reading, chosen: str | None
) -> Unit[None]:
    """Returns a unit that edits one row of the columns in place."""
    texts: list[Text] = []

    def visit(change: Callable[[str, _Path], str]) -> None:
        for values, path in cells:
            values[row] = _changed(values[row], path, change, path[0] == chosen)

    def collect(text: str, path: _Path) -> str:
        texts.append(field_text(text, path, reading))
        return text

    def finish(edits: list[list[Edit]]) -> None:
        if any(edits):
            its = iter(edits)
            visit(lambda text, _: applied(text, next(its)))

    visit(collect)
    return Unit(texts, finish)


def _changed(value: Any, path: _Path, change: Callable[[str, _Path], str], is_text: bool) -> Any:
    match value:
        case str():
            return change(value, path)
        case bytes() if is_text:
            text = value.decode(errors="surrogateescape")
            return change(text, path).encode(errors="surrogateescape")
        case dict():
            return {k: _changed(own, (*path, k), change, is_text) for k, own in value.items()}
        case list() | tuple():
            return type(value)(_changed(own, path, change, is_text) for own in value)
    return value

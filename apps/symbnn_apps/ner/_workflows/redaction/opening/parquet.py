"""Parquet. Its types, compression and kind of timestamps stay; free metadata is left out."""

import functools
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.parquet import parquet_batches, parquet_errors, parquet_file
from symbnn_apps._files.source import Source
from symbnn_apps.ner._workflows.redaction.opening.values import open_rows
from symbnn_apps.ner._workflows.redaction.pieces import Distinct, Edit, Kind, Opened, Piece, applied

_ROWS = 16_384
_WRITTEN_AS = {"uncompressed": "none", "lz4_raw": "lz4"}
_OF_TYPES = (b"ARROW:", b"PARQUET:", b"_PL_CATEGORICAL")


class _Output:
    """Writes a file, and hands over its bytes a batch at a time."""

    def __init__(self, file: Any, schema: Any, name: str) -> None:
        self._schema, self._name = schema, name
        self._sink, self._rows = io.BytesIO(), list[Any]()
        self._has_int96, self._codec = bool(_int96_columns(file)), "snappy"
        if file.metadata.num_row_groups and file.metadata.num_columns:
            codec = file.metadata.row_group(0).column(0).compression.lower()
            self._codec = _WRITTEN_AS.get(codec, codec)

    def begin(self, edits: Sequence[list[Edit]]) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet

        if any(edits[len(self._schema) :]):
            raise InputError(f"{self._name}: a nested field's own name is personal; rename it")
        names = Distinct(self._schema.names)
        renamed = zip(self._schema, edits, strict=False)
        fields = [own.with_name(names.name(own.name, applied(own.name, e))) for own, e in renamed]
        schema = pa.schema(fields, None if any(edits) else self._schema.metadata)
        self._writer = pyarrow.parquet.ParquetWriter(
            self._sink,
            schema,
            compression=self._codec,
            use_deprecated_int96_timestamps=self._has_int96,
        )
        return b""

    def add(self, row: Any) -> bytes:
        self._rows.append(row)
        return b""

    def send(self, columns: Any, _: object) -> bytes:
        import pyarrow as pa

        with parquet_errors(self._name):
            if columns is None:
                self._writer.close()
            else:
                arrays = columns(self._rows)
                self._writer.write_batch(pa.record_batch(arrays, schema=self._writer.schema))
        data, self._rows = self._sink.getvalue(), []
        self._sink.truncate(self._sink.seek(0))
        return data


def parquet_documents(source: Source) -> Iterator[Opened[bytes]]:
    """Yields the names of the fields, and then each row."""
    data = b"" if source.file else source.stream.read()
    coarse, fine = (source if source.file else Source(data, source.path) for _ in range(2))
    with parquet_file(coarse) as file, parquet_file(fine, int96="ns") as exact:
        import pyarrow as pa

        # Nanoseconds wrap round after 2262, so a column has them only if its two readings agree.
        sharp = {name for name in _int96_columns(file) if _agree(file, exact, name)}
        pairs = zip(file.schema_arrow, exact.schema_arrow, strict=True)
        fields = [_plain(fine if fine.name in sharp else own) for own, fine in pairs]
        schema = pa.schema(fields, _type_metadata(file.schema_arrow.metadata or {}))
        if "binary" in str(schema.types):
            note(f"note: {source.name}: binary values that are no text are left out")
        output = _Output(file, schema, source.name)
        names = [*schema.names, *(name for field in schema for name in _inner_names(field.type))]
        yield Opened([Piece(name, Kind.HEADING) for name in names], output.begin)
        read = (
            parquet_batches(own, source.name, rows=_ROWS)
            for own in (file, exact)[: 1 + bool(sharp)]
        )
        for batches in zip(*read, strict=True):
            arrays = [batches[name in sharp].column(n) for n, name in enumerate(schema.names)]
            try:
                rows, columns = open_rows(pa.record_batch(arrays, schema.names).cast(schema))
            except InputError as error:
                raise InputError(f"{source.name}: {error}") from None
            yield from (row.then(output.add) for row in rows)
            yield Opened([], functools.partial(output.send, columns))
        yield Opened([], functools.partial(output.send, None))


def _int96_columns(file: Any) -> set[str]:
    leaves = zip(file.reader.column_paths, file.schema, strict=True)
    return {path[0] for path, leaf in leaves if leaf.physical_type == "INT96"}


def _agree(file: Any, exact: Any, name: str) -> bool:
    pairs = zip(*(own.iter_batches(columns=[name]) for own in (file, exact)), strict=True)
    return all(fine.cast(coarse.schema, safe=False).equals(coarse) for coarse, fine in pairs)


def _plain(field: Any) -> Any:
    """Drops a field's free metadata, at any depth. A Polars enum lists its values there."""
    import pyarrow as pa

    kind = field.type
    inner = [_plain(kind.field(number)) for number in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        kind = pa.struct(inner)
    elif pa.types.is_map(kind):
        kind = pa.map_(*inner[0].type, kind.keys_sorted)
    elif inner:
        size = getattr(kind, "list_size", -1)
        kind = pa.large_list(*inner) if pa.types.is_large_list(kind) else pa.list_(*inner, size)
    metadata = {
        key: own for key, own in (field.metadata or {}).items() if key.startswith(_OF_TYPES)
    }
    return pa.field(field.name, kind, field.nullable, metadata or None)


def _type_metadata(metadata: dict[bytes, bytes]) -> dict[str, str]:
    """Returns what pandas needs to restore its index and types."""
    kept = json.loads(metadata.get(b"pandas", "{}"))
    kept.pop("attributes", None)
    return {"pandas": json.dumps(kept | {"column_indexes": []})} if kept else {}


def _inner_names(kind: Any) -> Iterator[str]:
    for field in map(kind.field, range(kind.num_fields)):
        yield from (field.name, *_inner_names(field.type))

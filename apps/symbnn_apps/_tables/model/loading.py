"""Opening a saved table model."""

from collections.abc import Mapping
from typing import TypeVar

from symbnn_apps._files.archive import load_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.schema.schema import Schema

_Model = TypeVar("_Model", bound=TableModel)


def load_model(path: PathLike, formats: Mapping[int, type[_Model]]) -> _Model:
    """Reads a file with the class for its format. No code from the file runs."""
    kind = formats[max(formats)].KIND
    version, metadata, arrays = load_archive(path, kind, max(formats))
    try:
        schema, reader = Schema.from_json(metadata["schema"]), formats[version]
        fields = reader.saved_fields(schema, metadata, arrays)
        model = reader(schema, missing=metadata["missing"], **fields)
        if model.is_sound():
            # Records that are cut short fail here, and not half way through a table.
            model.unfamiliar(schema.zeros(1), lambda _: None)
            model.importances()
            return model
    except (LookupError, TypeError, ValueError):
        pass
    raise InputError(f"{path} is a damaged {kind}; train it again")

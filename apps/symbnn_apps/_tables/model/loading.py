"""Opening a saved table model."""

from collections.abc import Mapping
from typing import TypeVar

from symbnn_apps._files.archive import load_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model._older.mean_field import MeanFieldEnsemble
from symbnn_apps._tables.model.interface import group_of
from symbnn_apps._tables.model.posterior import LinearisedEnsemble
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps._tables.schema.schema import Schema

_Model = TypeVar("_Model", bound=TableModel)


def load_model(path: PathLike, formats: Mapping[int, type[_Model]], notify: Notify) -> _Model:
    """Reads a file with the class for its format. No code from the file runs."""
    kind = formats[max(formats)].KIND
    version, metadata, arrays = load_archive(path, kind, max(formats))
    try:
        schema, reader = Schema.from_json(metadata["schema"]), formats[version]
        own = {name: a for name, a in arrays.items() if not name.startswith(("extra/", "forest/"))}
        is_older = version < LinearisedEnsemble.FORMAT
        posterior = (MeanFieldEnsemble if is_older else LinearisedEnsemble)(schema, own)
        fields = reader.saved_fields(schema, metadata, arrays)
        model = reader(schema, posterior, metadata["missing"], group_of(arrays, "extra"), **fields)
        if model.is_sound():
            # Records that are cut short fail here, and not half way through a table.
            model.unfamiliar(schema.zeros(1), lambda _: None)
            model.importances()
            if "familiar_rows" in model.records:
                notify(
                    f"{path} is in an older format, which holds the inputs of up to 2,000 "
                    "training rows; training it again removes them"
                )
            return model
    except (LookupError, TypeError, ValueError):
        pass
    raise InputError(f"{path} is a damaged {kind}; train it again")

"""Opening a saved regressor of any format."""

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps._tables.model.loading import load_model
from symbnn_apps._tables.schema.encoding import Notify
from symbnn_apps.regression._model.model import RegressionModel
from symbnn_apps.regression._older.format_1 import Format1Model


def load_regressor(path: PathLike, notify: Notify = note) -> RegressionModel:
    """Reads what `RegressionModel.save` wrote, in this release or an earlier one."""
    return load_model(path, {1: Format1Model, 2: RegressionModel, 3: RegressionModel}, notify)

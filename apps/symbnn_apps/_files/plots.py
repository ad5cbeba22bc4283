"""Writing figures. They are plain `matplotlib.figure.Figure`s, so no display is needed."""

from pathlib import Path

from matplotlib.figure import Figure

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write

_FORMATS = ("png", "svg", "pdf")


def check_figure_path(path: PathLike) -> str:
    """Returns the format that a figure's name gives, or refuses the name."""
    format_ = Path(path).suffix.lower().lstrip(".")
    if format_ not in _FORMATS:
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    return format_


def save_figure(figure: Figure, path: PathLike) -> None:
    """Writes a figure atomically."""
    with atomic_write(path) as stream:
        figure.savefig(stream, format=check_figure_path(path), dpi=110)

"""Writing figures. They are plain `matplotlib.figure.Figure`s, so no display is needed."""

from pathlib import Path

from matplotlib.figure import Figure

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike, atomic_write, check_writable

_FORMATS = ("png", "svg", "pdf")


def check_figure_path(path: PathLike) -> str:
    """Refuses a path that no figure can be written to, and returns the format that it names."""
    format_ = Path(path).suffix.lower().lstrip(".")
    if format_ not in _FORMATS:
        raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    check_writable(path, force=True)
    return format_


def save_figure(figure: Figure, path: PathLike) -> None:
    """Writes a figure atomically, with a note if it replaces a file."""
    format_, replaces = check_figure_path(path), Path(path).is_file()
    with atomic_write(path) as stream:
        figure.savefig(stream, format=format_, dpi=110)
    if replaces:
        note(f"replaced {path}")

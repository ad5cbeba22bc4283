from matplotlib.figure import Figure

from symbnn_apps._files.plots import save_figure


def test_replacing_a_figure_is_noted(tmp_path, capsys):
    for expected in ("", f"replaced {tmp_path / 'fit.svg'}\n"):
        save_figure(Figure(), tmp_path / "fit.svg")
        assert capsys.readouterr().err == expected

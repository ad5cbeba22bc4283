"""Prints the UCI and Energy tables from the results kept here, and rewrites the manual's."""

import json
import re
from pathlib import Path

import pandas as pd
from scipy import stats

DOCS = Path(__file__).parents[2] / "docs"
TABLE_PAGE, LIBRARY_PAGE = DOCS / "table-benchmarks.md", DOCS / "library-benchmarks.md"
PAPER = pd.DataFrame(
    {
        "HF": (0.076, 0.011, 1.027, 0.046),
        "LF": (0.089, 0.007, 0.971, 0.044),
        "HP": (0.107, 0.023, 0.728, 0.189),
        "LP": (0.119, 0.007, 0.671, 0.080),
        "HMAP": (0.090, 0.016, 0.918, 0.141),
        "LMAP": (0.091, 0.018, 0.896, 0.180),
        "HRF": (0.096, 0.021, 0.877, 0.217),
        "LRF": (0.093, 0.021, 0.909, 0.164),
        "Vanilla": (0.115, 0.009, 0.684, 0.137),
    },
    index=["rmse", "rmse_sd", "lpp", "lpp_sd"],
)
# The best test log-likelihood of DVI, deep ensembles and dropout.
PUBLISHED = {
    "concrete": -2.93,
    "energy": -1.01,
    "kin8nm": 1.20,
    "naval": 6.29,
    "power": -2.79,
    "protein": -2.83,
    "wine": -0.90,
    "yacht": -0.47,
}


def load(name: str) -> pd.DataFrame:
    """Returns a file's runs. Of one run under several recipes, the latest counts."""
    runs = pd.DataFrame(json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8")))
    settings = runs.columns.intersection(["table", "model", "split", "scheme", "seed"])
    return runs.drop_duplicates(settings, keep="last")


def show(header: list[str], rows: list[list], page: Path | None = None) -> None:
    """Prints a table, and puts it in place of the page's table that has this header."""
    lines = ["| " + " | ".join(map(str, row)) + " |\n" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|\n")
    print("".join(lines))
    if page:
        table = re.compile(re.escape(lines[0]) + r"(?:\|.*\n)*")
        text, found = table.subn("".join(lines), page.read_text(encoding="utf-8"))
        assert found == 1, header
        page.write_text(text, encoding="utf-8")


def number(value: float, spec: str = ".3f") -> str:
    return f"{value:{spec}}".replace("-", "−")


def plus_minus(mean: float, error: float, spec: str = ".3f") -> str:
    return number(mean, spec) + ("" if pd.isna(error) else f"±{error:{spec.lstrip('+')}}")


def energy() -> None:
    runs = load("energy.json").set_index(["scheme", "seed"]).sort_index()
    rows = []
    for scheme in [name for name in [*PAPER, "Default"] if name in runs.index]:
        own, row = runs.loc[scheme], [scheme]
        for measure in ("rmse", "lpp"):
            row.append(plus_minus(own[measure].mean(), own[measure].std()))
            paper = PAPER[scheme][[measure, f"{measure}_sd"]] if scheme in PAPER else None
            row.append("" if paper is None else plus_minus(*paper))
        rows.append(row)
    show(["Scheme", "RMSE", "Paper's", "LPP", "Paper's"], rows, LIBRARY_PAGE)

    rows = []
    for first, second in (("HF", "Vanilla"), ("HF", "HRF"), ("LF", "LRF")):
        if first in runs.index and second in runs.index:
            gaps = (runs.loc[first] - runs.loc[second]).dropna(subset="lpp")
            cells = [plus_minus(gaps[m].mean(), gaps[m].sem(), "+.3f") for m in ("rmse", "lpp")]
            p = stats.ttest_1samp(gaps.lpp, 0).pvalue
            rows.append([f"{first} − {second}", *cells, f"{p:.2g}"])
    show(["Pair", "RMSE", "LPP", "p for LPP"], rows)


def uci() -> None:
    rows = []
    for table, own in load("uci.json").groupby("table"):
        digits = ".6f" if table == "naval" else ".4f" if table == "kin8nm" else ".3f"
        rmse = plus_minus(own.rmse.mean(), own.rmse.sem(), digits)
        ours = plus_minus(own.log_likelihood.mean(), own.log_likelihood.sem())
        coverage = number(own.coverage_95.mean())
        rows.append([table, len(own), rmse, ours, coverage, number(PUBLISHED[table], ".2f")])
    show(
        ["Table", "Splits", "RMSE", "Log-likelihood", "95% coverage", "Published"], rows, TABLE_PAGE
    )


def controls() -> None:
    default = load("uci.json").set_index(["table", "split"]).query("split < 5")
    runs = load("controls.json").set_index(["model", "table", "split"]).sort_index()
    names = {"ensemble": "Point ensemble", "ngboost": "NGBoost", "catboost": "CatBoost"}
    rows = []
    for table, own in default.groupby("table"):
        row = [table]
        for name in names:
            if (name, table) not in runs.index:
                row.append("not run")
                continue
            theirs = runs.loc[name, table]
            gaps = theirs.log_likelihood - own.loc[table].log_likelihood
            partial = f" ({gaps.count()} of 5 splits)" if gaps.count() < 5 else ""
            gap = plus_minus(gaps.mean(), gaps.sem(), "+.3f")
            row.append(gap + partial)
        rows.append(row)
    show(["Table", *names.values()], rows)


def gaps() -> None:
    names = {"default": "Default", "ensemble": "Point ensemble"}
    rows = []
    for table, runs in load("gaps.json").groupby("table"):
        means = runs.groupby("model")[["log_likelihood", "coverage_95"]].mean().loc[list(names)]
        cells = [f"{number(score, '.2f')} / {share:.3f}" for score, share in means.to_numpy()]
        ours = runs[runs.model == "default"]
        rows.append([table, *cells, number(ours.coverage_95.min(), ".2f")])
    show(["Table", *names.values(), "Default's lowest coverage"], rows, TABLE_PAGE)


if __name__ == "__main__":
    energy()
    uci()
    controls()
    gaps()

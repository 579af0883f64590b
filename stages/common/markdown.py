"""Tidy tables as Markdown grids."""

from collections.abc import Iterable, Sequence

import pandas as pd

from stages.common.names import title

_DIGITS = {"targets": 0, "without_result": 0, "nodes": 0, "arcs": 0, "flips": 1, "degree": 1}


def select(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    """The lines with these keys. A list allows any of its values, and sets their order."""
    for key, wanted in keys.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        table = pd.concat([table[table[key] == value] for value in values])
    return table


def number(value: float, metric: str = "", sign: str = "") -> str:
    digits = _DIGITS.get(metric, 3)
    return "–" if pd.isna(value) else f"{round(value, digits) + 0:{sign}.{digits}f}"


def grid(table: pd.DataFrame, rows: Sequence[str], columns: str = "dataset", beside: str = "") -> str:
    """Means, with their "interval" or the "paper"'s figure beside them if asked for."""

    def cell(line: pd.Series) -> str:
        text = number(line["mean"], line.metric)
        if beside == "interval" and pd.notna(line.low):
            return f"{text} [{number(line.low)}, {number(line.high)}]"
        if beside == "paper" and pd.notna(line.paper):
            return f"{text} ({number(line.paper, line.metric)})"
        return text

    return text_grid(table.assign(text=[cell(line) for _, line in table.iterrows()]), rows, columns)


def text_grid(table: pd.DataFrame, rows: Sequence[str], columns: str = "dataset") -> str:
    """The column `text`, with rows and columns in the order of their first appearance."""
    if table.empty:
        return "There is nothing to compare under these parameters."
    headings = table[columns].unique()
    lines = [[*[""] * len(rows), *map(title, headings)], [*["---"] * len(rows), *["--:"] * len(headings)]]
    for key, line in table.groupby(list(rows), sort=False):
        cells = line.groupby(columns).text.first().reindex(headings).fillna("–")
        lines.append([*map(title, key), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def listing(names: Iterable[object]) -> str:
    titles = [title(name) for name in names]
    return " and ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]])) or "no dataset"

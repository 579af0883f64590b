"""The columns of a text or Parquet file, as texts and as numbers, with errors that say where."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from gxbench.support.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "\\n", "-", "?"}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{groups} ']\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, groups in (".,", ",.")
}
_TRUTH = {"true": 1.0, "false": 0.0}


class Texts(NamedTuple):
    """A column as its different texts, and each row's place among them."""

    codes: np.ndarray
    distinct: list[str]

    def first_row(self, text: str) -> int:
        return int((self.codes == self.distinct.index(text)).argmax())


@dataclass
class Table:
    path: Path
    frame: pd.DataFrame
    place_of: Callable[[int], str]  # of a row, counted from 0
    mark: str = "."  # the decimal mark of the columns that came as numbers
    encoding: str = "utf_8"
    _texts: dict[str, Texts] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.columns: list[str] = self.frame.columns.tolist()
        for name, count in Counter(map(str.lower, self.columns)).most_common(1):
            if count > 1:
                raise InputError(f"{self.path}: the header has {count} columns named {name!r}")

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place_of(row)}: {problem}")

    def is_numeric(self, name: str) -> bool:
        return self.frame[name].dtype.kind in "biuf"

    def texts(self, name: str) -> Texts:
        """Without padding, and with accents composed, so that texts that look the same are equal."""
        if name not in self._texts:
            try:
                codes, cells = pd.factorize(self.frame[name])
            except TypeError as error:
                raise InputError(f"{self.path}: column {name!r} holds more than one value a row") from error
            tidy = [normalize("NFC", str(cell).strip()) for cell in cells.tolist()] + [""] * int(
                (codes < 0).any()
            )
            places, distinct = pd.factorize(np.array(tidy, object))
            self._texts[name] = Texts(places[codes], distinct.tolist())
        return self._texts[name]

    def numbers(self, names: Sequence[str], remedy: str) -> np.ndarray:
        """[rows, names] of finite float32."""
        values = np.empty((len(self.frame), len(names)), np.float32)
        mark = self._decimal_mark([name for name in names if not self.is_numeric(name)])
        for place, name in enumerate(names):
            column = self.frame[name].to_numpy() if self.is_numeric(name) else self._parse(name, mark, remedy)
            with np.errstate(over="ignore"):
                values[:, place] = column
        for row, place in np.argwhere(~np.isfinite(values))[:1]:
            problem = "is empty" if np.isnan(values[row, place]) else "is infinite or beyond float32"
            raise self.error(row, f"column {names[place]!r} {problem}; give a finite number, or {remedy}")
        return values

    def _decimal_mark(self, names: Sequence[str]) -> str | None:
        """That of the first number that has only one reading."""
        if any(dtype.kind == "f" for dtype in self.frame.dtypes):
            return self.mark
        for name in names:
            for text in self.texts(name).distinct:
                if len(marks := [mark for mark in _NUMBER if number(text, mark) is not None]) == 1:
                    return marks[0]
        return None

    def _parse(self, name: str, mark: str | None, remedy: str) -> np.ndarray:
        texts, values = self.texts(name), []
        for text in texts.distinct:
            readings = {number(text, each) for each in mark or _NUMBER} if text else {np.nan}
            if len(readings) == 1 and None not in readings:
                values.append(readings.pop())
                continue
            if len(readings) > 1:
                problem = (
                    f"may be a decimal or thousands; write {self.mark!r} for decimals, and no thousands marks"
                )
            elif any(number(text, each) is not None for each in _NUMBER):
                problem = f"does not use the decimal mark {mark!r} of the other numbers"
            else:
                problem = f"is not a plain number like -1234.5; correct it, or {remedy}"
            raise self.error(texts.first_row(text), f"{text!r} in column {name!r} {problem}")
        return np.array(values, np.float64)[texts.codes]


def number(text: str, mark: str) -> float | None:
    """The value of a text whose decimal mark is `mark`, if it has one."""
    text = normalize("NFKC", text).replace("−", "-")
    if not _NUMBER[mark].fullmatch(text):
        return _TRUTH.get(text.lower())
    return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))


def too_many_rows(path: Path, limit: int) -> InputError:
    return InputError(f"{path}: more than {limit:,} rows, which is the limit")

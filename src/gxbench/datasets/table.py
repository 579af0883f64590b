"""A delimited text file as spreadsheets save it: find the header, the delimiter and the decimal mark."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from gxbench.core.errors import InputError

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
SAMPLE_ROWS = 100
_NUMBER = re.compile(r"\s*[+-]?(?=[.,]?\d)\d*(?P<mark>[.,]?)\d*([eE][+-]?\d+)?\s*", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")


class Table:
    """Columns go by their lower-case names, and rows are counted from 0 without the empty ones."""

    def __init__(self, path: Path, required: Sequence[str], max_rows: int) -> None:
        self.path = path
        self._header_line, self._delimiter, self._header = self._find_header(required)
        self.columns = [name for name in self._header if name]
        name, count = Counter(self.columns).most_common(1)[0]
        if count > 1:
            raise InputError(f"{path}: the header has {count} columns named {name!r}")
        if path.stat().st_size > max_rows and self._count_lines() - self._header_line > max_rows:
            raise InputError(f"{path}: more than {max_rows:,} rows, which is the limit")

    def read(self, numbers: Sequence[str], inferred: Sequence[str] = ()) -> pd.DataFrame:
        """`numbers` as finite float32, `inferred` as pandas sees fit, and the rest as text (NaN if empty)."""
        dtypes: dict[str, type] = {name: object for name in self.columns if name not in inferred}
        numeric = dtypes | dict.fromkeys(numbers, np.float32)
        mark = self._decimal_mark(self._parse(dtypes, rows=SAMPLE_ROWS)[numbers]) if numbers else "."
        try:
            frame = self._parse(numeric, mark)
        except _NotANumberError:
            # Either the first decimal mark comes after the sample, or a cell is bad.
            cells = self._parse(dtypes)[numbers]
            mark = self._decimal_mark(cells)
            self._check_numbers(cells, mark)
            frame = self._parse(numeric, mark)
        rows, columns = np.nonzero(~np.isfinite(frame[numbers].to_numpy(np.float32)))
        if len(rows):
            name = numbers[columns[0]]
            problem = "is empty" if np.isnan(frame[name].iloc[rows[0]]) else "is infinite or beyond float32"
            raise self.error(rows[0], f"column {name!r} {problem}; it needs a finite number")
        return frame

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line_of(row)}: {problem}")

    def line_of(self, row: int) -> int:
        return next(islice(self._rows(), row, None))[0]

    @contextmanager
    def _open(self, skip: int = 0) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding="utf-8-sig") as stream:
                for _ in range(skip):
                    stream.readline()
                yield stream
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path}: not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            raise InputError(f"{self.path}: {error}; look for a quote that is never closed") from error

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[str]]:
        with self._open() as stream:
            for number, line in enumerate(islice(stream, HEADER_SEARCH_LINES), start=1):
                for delimiter in filter(line.__contains__, DELIMITERS):
                    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                    names = [cell.strip().lower() for cell in cells]
                    if set(required) <= set(names):
                        return number, delimiter, names
        raise InputError(
            f"{self.path}: no header that names {' and '.join(map(repr, required))} in the first "
            f"{HEADER_SEARCH_LINES} lines, with commas, semicolons or tabs between two or more columns"
        )

    def _count_lines(self) -> int:
        with self._open() as stream:
            return sum(block.count("\n") for block in iter(lambda: stream.read(2**20), ""))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and cells. Slow, and only used to say where a problem is."""
        with self._open(skip=self._header_line) as stream:
            reader = csv.reader(stream, delimiter=self._delimiter, skipinitialspace=True)
            yield from ((self._header_line + reader.line_num, cells) for cells in reader if any(cells))

    def _parse(self, dtypes: dict[str, type], mark: str = ".", rows: int | None = None) -> pd.DataFrame:
        names = [name or position for position, name in enumerate(self._header)]
        with self._open(skip=self._header_line) as stream, warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pd.errors.ParserWarning)  # pandas only warns when it drops cells
            try:
                frame = pd.read_csv(
                    stream,
                    sep=self._delimiter,
                    decimal=mark,
                    names=names,
                    index_col=False,
                    dtype=dtypes,
                    nrows=rows,
                    skipinitialspace=True,
                    keep_default_na=False,
                    na_values=[""],
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise self._ragged_error(str(error)) from error
            except UnicodeDecodeError:
                raise
            except ValueError as error:
                raise _NotANumberError(f"{self.path}: {error}") from error
        # A nameless first column is the row index that pandas and R write.
        if any(frame[name].notna().any() for name in names[1:] if isinstance(name, int)):
            raise self._ragged_error("a column has no name")
        if frame[self.columns[0]].hasnans:
            frame = frame.dropna(how="all").reset_index(drop=True)
        return frame[self.columns]

    def _ragged_error(self, fallback: str) -> InputError:
        width = len(self._header)
        for line, cells in self._rows():
            nameless = (cell for cell, name in zip(cells[1:], self._header[1:], strict=False) if not name)
            if any(cells[width:]) or any(nameless):
                return InputError(
                    f"{self.path}, line {line}: more values than the header has names ({len(self.columns)}); "
                    f"name every column, and quote any value that holds {self._delimiter!r}"
                )
        return InputError(f"{self.path}: {' '.join(fallback.split())}")

    def _decimal_mark(self, cells: pd.DataFrame) -> str:
        """The mark of the first number that has only one reading, or else the delimiter's usual partner."""
        for cell in _distinct(cells):
            if (
                (number := _NUMBER.fullmatch(cell))
                and number["mark"]
                and not _MAYBE_THOUSANDS.fullmatch(cell)
            ):
                return number["mark"]
        return "," if self._delimiter == ";" else "."

    def _check_numbers(self, cells: pd.DataFrame, mark: str) -> None:
        for cell in _distinct(cells):
            number = _NUMBER.fullmatch(cell)
            if cell.lower() in ("true", "false") or (number and number["mark"] in ("", mark)):
                continue
            if _MAYBE_THOUSANDS.fullmatch(cell):
                problem = (
                    f"may be a decimal or thousands; write {mark!r} for decimals, and no thousands marks"
                )
            elif number:
                problem = f"does not use the decimal mark {mark!r} of the numbers before it"
            else:
                problem = "is not a plain number like -1234.5; correct it, or delete the column"
            row, column = np.argwhere(cells.to_numpy() == cell)[0]
            raise self.error(row, f"{cell!r} in column {cells.columns[column]!r} {problem}")


class _NotANumberError(InputError):
    """A column of numbers holds a cell that pandas cannot read."""


def _distinct(cells: pd.DataFrame) -> Iterator[str]:
    """The texts of the filled cells, in reading order."""
    return (cell for cell in pd.unique(cells.to_numpy().ravel()) if isinstance(cell, str))

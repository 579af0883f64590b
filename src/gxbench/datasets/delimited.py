"""A text file of separated values: its header, if any, and its rows as a `Table`."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from clevercsv import Detector

from gxbench.datasets.names import key
from gxbench.datasets.table import Table, too_many_rows
from gxbench.datasets.text import decode, unpack
from gxbench.support.errors import InputError

HEADER_SEARCH_LINES = 50
_SAMPLE_LINES, _SAMPLE_WIDTH = 20, 1000
_NO_ROW = re.compile(r'^(?:(?:[,;|\t ]|"")++|sep=.|```\w*|[#%] [^"\n]*)$', re.MULTILINE)
# What NetworkX's `write_edgelist` puts after the two ends.
_ATTRIBUTES = re.compile(r"([ ,;\t])\{(?:'.*?)??(?:'weight': (?:np\.\w+\()?([^,})]+).*)?\}$", re.MULTILINE)


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Delimited:
    """`rows` are the first few that are not empty or comments.

    `signs` are sets of names by which a header is known, and `is_id` tells "#tag" from a comment.
    """

    def __init__(
        self,
        path: Path,
        max_rows: int,
        signs: Sequence[set[str]],
        encoding: str | None,
        beside: str = "utf_8",
        is_id: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.path, self._max_rows, self._is_id = path, max_rows, is_id
        if (content := unpack(path, max_rows + HEADER_SEARCH_LINES)) is None:
            raise too_many_rows(path, max_rows)
        self._text, self.encoding = decode(content, path, encoding, beside)
        if "\0" in self._text:
            number = self._text.count("\n", 0, self._text.index("\0")) + 1
            raise InputError(f"{path}, line {number}: a NUL character; remove it, or name the --encoding")
        if _ATTRIBUTES.search(self._text.partition("\n")[0]):
            self._text = _ATTRIBUTES.sub(lambda found: found[1] + found[2] if found[2] else "", self._text)

        lines, comment = dict[int, str](), None
        for number, match in enumerate(re.finditer(r".*\n?", self._text), start=1):
            line = match[0].strip("\n")
            if line.startswith(("#", "%")) and not lines and not is_id(re.split(r"[,;|\s]", line)[0]):
                comment = number, line.lstrip("#% ")
            elif line and not _NO_ROW.fullmatch(line):
                lines[number] = line
            if len(lines) == HEADER_SEARCH_LINES + _SAMPLE_LINES:
                break
        self.separator = _separator(list(lines.values()), signs)
        self.rows = [self._line(*each) for each in lines.items()]
        self._comment = comment and self._line(*comment)
        if not self.rows and not self._comment:
            raise InputError(f"{path}: the file is empty")
        self.header = self._find_header(signs)

    def _find_header(self, signs: Sequence[set[str]]) -> Line | None:
        """The line that holds one of the sets of names, below any titles or as the last comment.

        Data may hold such a name too. So but for the first set, a header is fuller than what is above it.
        """
        found, fullest = [], 0
        for row in self.rows[:HEADER_SEARCH_LINES]:
            keys = set(map(key, row.cells))
            if any(names <= keys for names in (signs if row.filled > fullest else signs[:1])):
                found.append(row)
            fullest = max(fullest, row.filled + (row.filled > 1 and not row.cells[0]))
        if found:
            # A title may hold a name too. It lacks more cells than the one above a row index.
            return next((row for row in found if row.filled >= max(fullest - 1, 2)), found[0])
        if (comment := self._comment) and all(len(row.cells) == len(comment.cells) for row in self.rows[:1]):
            return comment if any(names <= set(map(key, comment.cells)) for names in signs) else None
        return None

    def drop_titles(self) -> None:
        """Leading rows of one text are no part of a table that has wider ones."""
        if not self.rows:
            raise InputError(f"{self.path}: the file holds only comments")
        while self._is_title(self.rows[0]) and any(row.filled > 1 for row in self.rows):
            del self.rows[0]

    def _is_title(self, row: Line) -> bool:
        text = "".join(row.cells)
        return row.filled == 1 and not self._is_id(text) and any(map(str.isalpha, text))

    def table(self, header: Line | None, is_text: Callable[[str, int], bool]) -> Table:
        """Without a header, the columns are "1", "2", ... Those that are not text may come as numbers."""
        skipped = header.number if header else self.rows[0].number - 1
        below = [row.cells for row in self.rows if row.number > skipped]
        names = header.cells if header else [str(place + 1) for place in range(max(map(len, below)))]
        # R's `write.table` gives the row names no place in the header. With commas, these may be decimals.
        if self.separator != "," and {len(cells) for cells in below if cells[-1]} == {len(names) + 1}:
            names = ["", *names]
        if self._text.count("\n") - self._text.endswith("\n") + 1 - skipped > self._max_rows:
            raise too_many_rows(self.path, self._max_rows)
        self._text, self._skipped = _NO_ROW.sub("", self._text), skipped
        width, mark = max([len(names), *map(len, below)]), "," if self.separator == ";" else "."
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # it drops cells
            try:
                frame = pd.read_csv(
                    io.BytesIO(self._body().encode()),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    decimal=mark,
                    names=range(width),
                    index_col=False,
                    dtype={place: object for place, name in enumerate(names) if is_text(name, place)},
                    skipinitialspace=True,
                    na_filter=False,
                    low_memory=False,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise self._ragged(names, str(error)) from error
        nameless = [place for place in range(1, width) if not any(names[place : place + 1])]
        if frame[nameless].ne("").any(axis=None):
            raise self._ragged(names, "a column has no name")
        frame = frame.drop(columns=nameless).rename(columns=lambda place: names[place])
        return Table(self.path, frame, self._place_of, mark, self.encoding)

    def _line(self, number: int, text: str) -> Line:
        try:
            return Line(number, [cell.strip() for cell in next(self._split([text]), [])])
        except csv.Error as error:
            raise InputError(f"{self.path}, line {number}: {error}") from error

    def _split(self, lines: Sequence[str]) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def _body(self) -> str:
        return "".join(self._text.split("\n", self._skipped)[self._skipped :])

    def _lines(self) -> Iterator[Line]:
        """Slow, and only used to say where a problem is."""
        reader = self._split(self._body().split("\n"))
        try:
            yield from (Line(self._skipped + reader.line_num, cells) for cells in reader if cells)  # type: ignore[attr-defined]
        except csv.Error as error:
            raise InputError(f"{self.path}: {error}; look for a quote that is never closed") from error

    def _place_of(self, row: int) -> str:
        return f"line {next(islice(self._lines(), row, None)).number}"

    def _ragged(self, names: list[str], reason: str) -> InputError:
        for number, cells in self._lines():
            if any(cell and not any(names[place : place + 1]) for place, cell in enumerate(cells) if place):
                return InputError(
                    f"{self.path}, line {number}: more values than the header has names "
                    f"({sum(map(bool, names))}); name every column, and quote any value that holds "
                    f"{self.separator!r}"
                )
        return InputError(f"{self.path}: {' '.join(reason.split())}")


def _separator(lines: list[str], signs: Sequence[set[str]]) -> str:
    """Values may hold any of the marks, so those that set off a usual column name come first, and then tabs."""
    lines = [line[:_SAMPLE_WIDTH] + "\n" for line in lines]
    sample = lines[-_SAMPLE_LINES:]

    def sets_off_names(mark: str) -> bool:
        cells = (set(map(key, line.split(mark))) for line in lines if mark in line)
        return any(names <= keys for keys in cells for names in signs)

    marks = ",;\t|" + " " * all(" " in line for line in sample)  # a lone column may hold spaces
    marks = (
        "".join(filter(sets_off_names, marks)) or "\t" * all("\t" in line for line in sample or [""]) or marks
    )
    dialect = Detector().detect("".join(sample), delimiters=list(marks)) if sample else None
    return (dialect and dialect.delimiter) or marks[0]

"""Tables of text as Markdown and LaTeX."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "–": "--",
    }
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d+\.\d)")
_MARKDOWN = re.compile(r"[\\`*_<>|&$~]|(?<=\])\(")


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for caption, header, rows in tables:
        cells = [[escape_markdown(cell) for cell in row] for row in (header, *rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
        blocks += [escape_markdown(caption) + "\n", "".join(f"| {line} |\n" for line in lines)]
    return "\n".join(blocks)


def to_latex(tables: Sequence[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for caption, header, rows in tables:
        # The braces keep a name that starts with [ or * from being read as part of the line break before it.
        head, *body = ("{}" + " & ".join(map(escape_latex, row)) + r" \\" for row in (header, *rows))
        lines += [
            r"\begin{table*}",
            r"\centering\footnotesize",
            rf"\caption{{{escape_latex(caption)}}}",
            rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
            "",
        ]
    return "\n".join(lines)


def escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def escape_latex(text: str) -> str:
    return _MINUS.sub("−", " ".join(text.split())).translate(_LATEX)

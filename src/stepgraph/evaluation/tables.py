"""Tables of results, as JSON, Markdown, CSV and LaTeX. A cell holds a figure, or the reason why it has none."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from string import ascii_lowercase
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from stepgraph.metrics.figures import Figure
from stepgraph.render.data import spreadsheet_cell

_DIGITS = {"R@1": 1, "R@5": 1, "R@10": 1, "RSUM": 1, "mean_rank": 1, "median_rank": 0}


class Cell(BaseModel):
    value: float | None = None
    interval: tuple[float, float] | None = None
    """The middle 95% over bootstrap resamples."""
    spread: float | None = None
    """The sample standard deviation of `runs`."""
    runs: list[float] | None = None
    """One value for each seed."""
    missing: str | None = None

    @classmethod
    def of(cls, figure: Figure, missing: str) -> Self:
        value = figure.value
        return cls(missing=missing) if math.isnan(value) else cls(value=value, interval=figure.interval())

    @classmethod
    def over(cls, runs: Sequence[float], missing: str) -> Self:
        if not runs or np.isnan(runs).any():
            return cls(missing=missing)
        spread = float(np.std(runs, ddof=1)) if len(runs) > 1 else None
        return cls(value=float(np.mean(runs)), spread=spread, runs=list(runs))


class Row(BaseModel):
    labels: list[str]
    cells: dict[str, Cell]
    """By column. A column that does not apply to the row has no cell."""


class Table(BaseModel):
    title: str
    headings: list[str]
    """Of the rows' labels."""
    columns: list[str]
    rows: list[Row]
    notes: list[str] = []

    def cell(self, column: str, *labels: str) -> Cell:
        """From the first row that has all of `labels`."""
        return next(row.cells[column] for row in self.rows if set(labels) <= set(row.labels))

    def markdown(self, *, intervals: bool = True) -> str:
        """Padded, so that it also reads well in a terminal."""
        grid, notes = self._grid(lambda text: re.sub(r"([|<\\\[`*])", r"\\\1", text), " ± ", intervals)
        widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in grid]
        return "\n\n".join(filter(None, [f"### {self.title}", "\n".join(lines), "\n".join(f"- {n}" for n in notes)]))

    def latex(self) -> str:
        """Needs the booktabs package."""
        grid, notes = self._grid(_escape_latex, r" $\pm$ ", intervals=True)
        head, *body = (" & ".join(line) + r" \\" for line in grid)
        return "\n".join(
            [
                r"\begin{table*}\centering\scriptsize",
                rf"\caption{{{' '.join([_escape_latex(self.title) + '.', *notes])}}}",
                rf"\begin{{tabular}}{{{'l' * len(self.headings)}{'r' * len(self.columns)}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table*}"),
            ]
        )

    def csv(self) -> str:
        """One line for each cell, unrounded."""
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([*self.headings, "metric", "value", "spread", "seeds", "missing"])
        for row in self.rows:
            labels = list(map(spreadsheet_cell, row.labels))
            for column, cell in row.cells.items():
                writer.writerow([*labels, column, cell.value, cell.spread, cell.runs and len(cell.runs), cell.missing])
        return stream.getvalue()

    def _grid(self, escape: Callable[[str], str], sign: str, intervals: bool) -> tuple[list[list[str]], list[str]]:
        marks: dict[str, str] = {}

        def show(column: str, cell: Cell | None) -> str:
            if cell is None:
                return ""
            if cell.value is None:
                return f"({marks.setdefault(cell.missing or '', ascii_lowercase[len(marks) % 26])})"
            digits = _DIGITS.get(column, 3)
            text = f"{cell.value:.{digits}f}" + ("" if cell.spread is None else f"{sign}{cell.spread:.{digits}f}")
            if intervals and cell.interval:
                text += " ({:.{d}f}-{:.{d}f})".format(*cell.interval, d=digits)
            return text

        grid = [[escape(_one_line(text)) for text in (*self.headings, *self.columns)]]
        for row in self.rows:
            labels = [escape(_one_line(label)) for label in row.labels]
            grid.append([*labels, *(show(column, row.cells.get(column)) for column in self.columns)])
        notes = [*(f"({mark}) {reason}" for reason, mark in marks.items()), *self.notes]
        return grid, [escape(_one_line(note)) for note in notes]


class Report(BaseModel):
    format: str = "stepgraph.report/1"
    about: dict[str, Any]
    """The data, the split, the models and the versions."""
    tables: list[Table]

    def markdown(self, *, intervals: bool = True) -> str:
        return "\n\n".join(table.markdown(intervals=intervals) for table in self.tables) + "\n"

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_none=True) + "\n"


def _one_line(text: str) -> str:
    """Spaces stand for control characters, since LaTeX cannot set the "�" that plans show."""
    return "".join(character if character.isprintable() else " " for character in text)


def _escape_latex(text: str) -> str:
    named = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater"}
    return re.sub(r"[&%$#_{}\\~^<>]", lambda m: f"\\{named[m[0]]}{{}}" if m[0] in named else f"\\{m[0]}", text)

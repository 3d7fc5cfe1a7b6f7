"""A report of tables and notes, as text, as HTML and as DataFrames."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ..._support.records import Floats

_WHOLE_NUMBERS = (int, np.integer)
_NUMBERS = (float, np.floating, *_WHOLE_NUMBERS)
_WIDTH = 100


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first `n_keys` columns say what each row is about."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    n_keys: int = 1

    def cells(self) -> list[list[str]]:
        """Return the rows as text, with keys that repeat the row above left blank."""
        shown, above = [], None
        for row in self.rows:
            shown.append([_format(value) for value in row])
            for k in range(self.n_keys - 1):
                if above is not None and list(row[: k + 1]) == list(above[: k + 1]):
                    shown[-1][k] = ""
            above = row
        return shown

    def is_text(self, column: int) -> bool:
        """Return whether a column holds words, which are aligned left."""
        return any(isinstance(row[column], str) for row in self.rows)


def by_cluster(
    title: str, key: list[str], names: Sequence[object], header: list[str], values: Floats
) -> Table:
    """Stack one matrix for each cluster. Its rows have `names` under `key`, unless it has one."""
    rows = [[g, *names[k : k + 1], *values[g, k].tolist()] for g, k in np.ndindex(values.shape[:2])]
    return Table(title, ["cluster", *key, *header], rows, n_keys=1 + len(key))


@dataclass(frozen=True, repr=False)
class Summary:
    """A report on a fitted model, which prints as text and shows as HTML in notebooks.

    Attributes
    ----------
    title : str
        What was fitted.
    notes : list of str
        What to know before relying on the tables.
    tables : dict of DataFrame
        Every table by name, at full precision; it needs pandas.
    """

    title: str
    notes: list[str]
    _shown: list[Table]
    _tables: dict[str, Table]

    @property
    def tables(self) -> dict[str, Any]:
        """Every table by name, as a pandas DataFrame."""
        import pandas as pd

        frames = {}
        for name, table in self._tables.items():
            keys, header = table.n_keys, list(table.header)
            frame = pd.DataFrame([row[keys:] for row in table.rows], columns=header[keys:])
            if keys:
                index = pd.DataFrame([row[:keys] for row in table.rows], columns=header[:keys])
                frame = frame.set_index([index[key] for key in header[:keys]])
            frames[name] = frame
        return frames

    def __repr__(self) -> str:
        parts = [f"{self.title}\n{'=' * min(len(self.title), _WIDTH)}"]
        parts += [f"{table.title}\n{_as_text(table)}" for table in self._shown]
        if self.notes:
            parts.append("Notes\n" + "\n".join(_wrap(note, "  - ") for note in self.notes))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [f"<h3>{_as_html_text(self.title)}</h3>"]
        parts += [f"<h4>{table.title}</h4>{_as_html(table)}" for table in self._shown]
        if self.notes:
            items = "".join(f"<li>{_as_html_text(note)}</li>" for note in self.notes)
            parts.append(f"<h4>Notes</h4><ul>{items}</ul>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _format(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, _NUMBERS):
        return "" if value is None else str(value)
    number = float(value)
    if isinstance(value, _WHOLE_NUMBERS):
        return f"{number:,.0f}"
    if number != number:
        return ""
    if 100 <= abs(number) < 1e12:
        return f"{number:,.1f}"
    return f"{number:.3f}" if number == 0 or 1e-3 <= abs(number) < 100 else f"{number:.1e}"


def _wrap(text: str, lead: str) -> str:
    return textwrap.fill(
        text,
        max(_WIDTH, len(lead) + 30),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _as_text(table: Table) -> str:
    """Wrap a last column of words, and continue a table that is too wide below itself."""
    lines = [list(table.header), *table.cells()]
    last = len(table.header) - 1
    widths = [max(len(line[k]) for line in lines) for k in range(last + 1)]
    if wraps := table.is_text(last):
        widths[last] = 0
    keys = list(range(table.n_keys))
    pages = [keys.copy()]
    for k in range(table.n_keys, last + 1):
        if len(pages[-1]) > len(keys) and sum(widths[j] + 2 for j in [*pages[-1], k]) > _WIDTH:
            pages.append(keys.copy())
        pages[-1].append(k)
    aligns = ["<" if table.is_text(k) else ">" for k in range(last + 1)]

    def render(line: list[str], page: list[int]) -> str:
        cells = [f"  {line[k]:{aligns[k]}{widths[k]}}" for k in page]
        if wraps and page[-1] == last and line[last]:
            return _wrap(line[last], "".join(cells[:-1]) + "  ")
        return "".join(cells).rstrip()

    return "\n\n".join("\n".join(render(line, page) for line in lines) for page in pages)


def _as_html_text(text: str) -> str:
    # Some notebooks typeset what lies between two dollar signs of one text node.
    return escape(text).replace("$", "<span>$</span>")


def _as_html(table: Table) -> str:
    styles = [
        f"text-align:{'left' if table.is_text(k) else 'right'};vertical-align:top"
        for k in range(len(table.header))
    ]

    def render(tag: str, cells: Iterable[str]) -> str:
        pairs = zip(styles, map(_as_html_text, cells), strict=True)
        row = "".join(f'<{tag} style="{style}">{text}</{tag}>' for style, text in pairs)
        return f"<tr>{row}</tr>"

    body = "".join(render("td", row) for row in table.cells())
    return f"<table><thead>{render('th', table.header)}</thead><tbody>{body}</tbody></table>"

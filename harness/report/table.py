"""A table of text, and its three forms: for a terminal, as plain lines, and as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from harness.core.text import one_line

_STYLES = {
    "green": "pass correct faster",
    "red": "wrong rejected build_error runtime_error timeout out_of_memory slower",
    "yellow": "built skipped unclear",
    "magenta": "problem_error harness_error",
}
_STYLE_OF = {word: style for style, words in _STYLES.items() for word in words.split()}


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    """One that starts with `>` is aligned to the right."""
    rows: Sequence[Sequence[str]]
    expendable: Sequence[str] = ()
    """The headers of columns that a narrow terminal can do without, in that order."""

    def without_empty_columns(self) -> "Table":
        return self._only([i for i in range(len(self.headers)) if any(r[i] for r in self.rows)])

    def fitted(self, width: int) -> "Table":
        table = self
        for header in self.expendable:
            if max(map(cell_len, table.plain().split("\n"))) > width:
                table = table._only([i for i, one in enumerate(table.headers) if one != header])
        return table

    def _only(self, columns: list[int]) -> "Table":
        rows = [[row[i] for i in columns] for row in self.rows]
        return Table([self.headers[i] for i in columns], rows, self.expendable)

    def rich(self) -> RichTable:
        columns = [
            Column(h[1:], justify="right", no_wrap=True)
            if h[0] == ">"
            else Column(h, overflow="fold", min_width=len(h))
            for h in self.headers
        ]
        table = RichTable(
            *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for row in self.rows:
            table.add_row(*(Text(one_line(cell), _STYLE_OF.get(cell, "")) for cell in row))
        return table

    def plain(self) -> str:
        lines = [[h.lstrip(">") for h in self.headers], *([*map(one_line, r)] for r in self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def pad(cell: str, header: str, width: int) -> str:
            space = " " * (width - cell_len(cell))
            return space + cell if header[0] == ">" else cell + space

        return "\n".join("  ".join(map(pad, line, self.headers, widths)).rstrip() for line in lines)

    def markdown(self) -> str:
        lines = [
            [header.lstrip(">") for header in self.headers],
            ["---:" if header[0] == ">" else "---" for header in self.headers],
            *(map(escape_markdown, row) for row in self.rows),
        ]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def escape_markdown(text: str) -> str:
    # An underscore inside a word is no markup, and names are full of them.
    escaped = re.sub(
        r"[\\`*\[\]|~$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", one_line(text)
    )
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

"""A C++ source that can be searched and edited, and keeps every line at its number."""

import re
from collections.abc import Iterator

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|\\(?=\n)"""
    r"""|\bR"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""",
    re.DOTALL,
)
_OPENING = {")": "(", "]": "[", ">": "<"}
_JOINERS = ("::", "->", "##", ".")
_KEYWORDS = ("return", "else", "do")
_OPENS_NAMESPACE = re.compile(r'(\bnamespace\b[\w\s:]*|\bextern\s*"\s*"\s*)$')


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _NOT_CODE.sub(_blanked, text)
        """The text at the same length, with comments and the insides of strings as spaces."""
        self._edits: list[tuple[int, int, str]] = []

    def find(self, pattern: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
        return re.compile(pattern, re.MULTILINE).finditer(self.code, start, end or len(self.code))

    def replace(self, start: int, end: int, new: str) -> None:
        """The line breaks that this removes are put back after it."""
        breaks = re.findall(r"\\?\n", self.text[start:end])
        self._edits.append((start, end, new + "".join(breaks)))

    def insert(self, place: int, new: str) -> None:
        self.replace(place, place, new)

    def edited(self) -> str:
        """Of two edits that overlap, the one that starts first is made."""
        parts, reached = [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            if start >= reached:
                parts += [self.text[reached:start], new]
                reached = end
        return "".join([*parts, self.text[reached:]])

    def closing(self, opening: int) -> int:
        """The place of the parenthesis that closes the one at `opening`."""
        depth = 0
        for bracket in self.find(r"[()]", opening):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                return bracket.start()
        return len(self.code)

    def split(self, start: int, end: int, separator: str) -> list[tuple[int, int]]:
        """The spans between the separators that stand outside all brackets."""
        cuts, depth = [start - 1], 0
        for mark in self.find(rf"[(\[{{]|[)\]}}]|{separator}", start, end):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth == 0 and mark[0] not in "([{)]}":
                cuts.append(mark.start())
        return [(cut + 1, stop) for cut, stop in zip(cuts, [*cuts[1:], end], strict=True)]

    def expression_start(self, end: int) -> int:
        """Where the operand that ends at `end` begins, as `ns::kernel<T, 4>` or `f(x)[0].y`."""
        place = self._before_spaces(end)
        while True:
            while place and self.code[place - 1] in _OPENING:
                is_template = self.code[place - 1] == ">"
                place = self._opening(place - 1)
                place = self._before_spaces(place) if is_template else place
            while place and (self.code[place - 1].isalnum() or self.code[place - 1] == "_"):
                place -= 1
            before = self._before_spaces(place)
            joiner = next((one for one in _JOINERS if self.code.endswith(one, 0, before)), None)
            if not joiner:
                return place
            place = self._before_spaces(before - len(joiner))
            if joiner == "::" and (
                self.code.endswith(_KEYWORDS, 0, place) or self.code[place - 1] in ";{})"
            ):
                return before - len(joiner)

    def is_in_function(self, place: int) -> bool:
        scopes: list[bool] = []
        for brace in self.find("[{}]", 0, place or 1):
            if brace[0] == "}":
                scopes = scopes[:-1]
            else:
                head = self.code[max(brace.start() - 200, 0) : brace.start()]
                scopes.append(not _OPENS_NAMESPACE.search(head))
        return any(scopes)

    def _before_spaces(self, place: int) -> int:
        while place and self.code[place - 1].isspace():
            place -= 1
        return place

    def _opening(self, closing: int) -> int:
        closer, depth, place = self.code[closing], 0, closing
        while place >= 0:
            character = self.code[place]
            if closer == ">" and character == ")":  # As in kernel<(n > 1)>.
                place = self._opening(place)
            depth += (character == closer) - (character == _OPENING[closer])
            if depth == 0:
                return place
            place -= 1
        return 0


def _blanked(match: re.Match[str]) -> str:
    spaces = re.sub(r"[^\n]", " ", match[0])
    return f'"{spaces[2:]}"' if match[0].endswith('"') and match[0][0] != "/" else spaces

"""Just enough reading of C++ to see which names a source declares."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bR"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_TOKEN = re.compile(r'\w+|::|->|""|[^\w\s]')
_AFTER_A_NAME = frozenset("(=;[{,:}")
_PIECE = re.compile(r"([^{};]*)([{};])")
ANY_WORD = "*"
WORD = re.compile(r"\b[A-Za-z_]\w*")
DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)


class Declaration(NamedTuple):
    namespace: tuple[str, ...]
    name: str
    parameters: list[str] | None
    """The tokens of a function's parameter list."""


def code_only(text: str) -> str:
    """Without comments and the contents of strings, and with continued lines joined."""

    def blank(match: re.Match[str]) -> str:
        return " " if match[0].startswith("/") else '""'

    return _NOT_CODE.sub(blank, text.replace("\\\n", " "))


def declarations(code: str) -> Iterator[Declaration]:
    """Names that stand where a namespace's members are declared. It errs towards too many."""
    tokens = ["", "", *_TOKEN.findall(_DIRECTIVE.sub("", code)), ""]
    scopes: list[tuple[str, ...] | None] = [()]  # None inside a class, a function or parentheses.
    start = 0
    for index, token in enumerate(tokens):
        scope = scopes[-1]
        if token == "{":
            scopes.append(_opened(scope, tokens[start:index]))
        elif token == "(":
            scopes.append(None)
        elif token in ("}", ")") and len(scopes) > 1:
            scopes.pop()
        elif scope is not None and WORD.fullmatch(token):
            before, after = tokens[index - 1], tokens[index + 1]
            if before not in ("::", "=", "<", ".") and after in _AFTER_A_NAME:
                closing = _closing(tokens, index) if after == "(" else None
                yield Declaration(scope, token, tokens[index + 2 : closing] if closing else None)
        if token in ("{", "}", ";"):
            start = index + 1


def words_by_namespace(code: str) -> dict[str, set[str]]:
    """For each outermost namespace, and "" for the global one, every word that could be a member.

    A namespace that uses another holds `ANY_WORD`.
    """
    found: dict[str, set[str]] = {}
    scopes: list[str | None] = [""]  # None inside a class or a function.
    for head, end in _PIECE.findall(_DIRECTIVE.sub("", code)):
        inner = scope = scopes[-1]
        if scope is not None:
            words = WORD.findall(head)
            found.setdefault(scope, set()).update(words)
            if words[:2] == ["using", "namespace"]:
                found[scope].add(ANY_WORD)
            elif words[:1] == ["namespace"]:
                inner = scope or "".join(words[1:2])
            elif not {"namespace", "enum"} & set(words) and words[-1:] != ["extern"]:
                inner = None
        if end == "{":
            scopes.append(inner)
        elif end == "}" and len(scopes) > 1:
            scopes.pop()
    return found


def _opened(scope: tuple[str, ...] | None, head: list[str]) -> tuple[str, ...] | None:
    if scope is None:
        return None
    if "namespace" in head:
        return scope + tuple(head[head.index("namespace") + 1 :][:1])
    is_linkage = head[-2:] == ["extern", '""']
    is_plain_enum = "enum" in head and not {"class", "struct", "("} & set(head)
    return scope if is_linkage or is_plain_enum else None


def _closing(tokens: list[str], start: int) -> int:
    try:
        return tokens.index(")", start)
    except ValueError:
        return len(tokens)

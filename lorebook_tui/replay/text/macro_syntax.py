"""Parses text with `{{macros}}` into a tree. Braces that do not pair up stay text."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

DEEPEST = 32
_BRACES = re.compile(r"\{\{(?!\{)|\}\}")
_MARKER = re.compile(r"<(USER|BOT|CHAR|GROUP|CHARIFNOTGROUP)>", re.IGNORECASE)
_HEAD = re.compile(r"\s*[#!?~>]*\s*(///?|/?[A-Za-z][\w-]*|[.$][A-Za-z](?:[\w-]*\w)?)(\s*::?|\s+|)")
# These may stand around a text, which becomes their last argument: with how many they then start.
_BLOCKS = {"if": 1, "//": 0, "trim": 0, "reverse": 0, "setvar": 1, "setglobalvar": 1, "addvar": 1, "addglobalvar": 1}


class MacroLimitError(Exception):
    pass


class Macro(NamedTuple):
    # In lower case, but for a variable's short form. Empty if it has none.
    name: str
    arguments: list["Nodes"]
    # Everything between the braces.
    inside: "Nodes"
    # For a block, what stands before its `{{else}}` and what stands after.
    branches: tuple["Nodes", "Nodes"] | None = None


Nodes = list[str | Macro]


def has_macros(text: str) -> bool:
    return "{{" in text or "\\{" in text or "\\}" in text or ("<" in text and _MARKER.search(text) is not None)


def parse_macros(text: str, *, blocks: bool) -> Nodes:
    """Raises MacroLimitError."""
    text = _MARKER.sub(lambda marker: "{{char}}" if marker[1].lower() == "bot" else f"{{{{{marker[1]}}}}}", text)
    opened: list[int] = []
    paired: set[int] = set()
    for brace in _BRACES.finditer(text):
        if brace[0] == "{{":
            opened.append(brace.start())
        elif opened:
            paired |= {opened.pop(), brace.start()}
    stack: list[Nodes] = [[]]
    done = 0
    for at in sorted(paired):
        stack[-1].append(text[done:at])
        done = at + 2
        if text[at] == "{":
            stack.append([])
            check_depth(len(stack) - 1)
        else:
            inside = stack.pop()
            stack[-1].append(_macro(_with_blocks(inside) if blocks else inside))
    stack[0].append(text[done:])
    return _with_blocks(stack[0]) if blocks else stack[0]


def check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise MacroLimitError(f"its macros are nested deeper than the limit of {DEEPEST} levels")


def macros_in(nodes: Nodes) -> Iterator[Macro]:
    """For a tree that was parsed without blocks."""
    for node in nodes:
        if isinstance(node, Macro):
            yield node
            yield from macros_in(node.inside)


def outside_macros(text: str) -> list[str]:
    """The pieces of a text that are there whatever its macros give."""
    try:
        return [node for node in parse_macros(text, blocks=True) if isinstance(node, str)]
    except MacroLimitError:
        return [text]


def _macro(inside: Nodes) -> Macro:
    first = inside[0]
    head = _HEAD.match(first) if isinstance(first, str) else None
    if head is None:
        return Macro("", [], inside)
    name = head[1] if head[1][0] in ".$" else head[1].lower()
    rest = [head.string[head.end() :], *inside[1:]]
    if rest == [""] and ":" not in head[2]:
        return Macro(name, [], inside)
    arguments: list[Nodes] = [[]]
    for node in rest:
        # After `{{if ` all is the condition.
        is_split = isinstance(node, str) and (name != "if" or ":" in head[2])
        first_piece, *others = node.split("::") if is_split and isinstance(node, str) else (node,)
        arguments[-1].append(first_piece)
        arguments += [[piece] for piece in others]
    # `{{///}}` closes a comment; with anything after it, it is one.
    return Macro("//" if name == "///" else name, arguments, inside)


def _with_blocks(nodes: Nodes) -> Nodes:
    done: Nodes = []
    # Where each block that is still open starts, by the name that closes it.
    opened: dict[str, list[int]] = {}
    for node in nodes:
        if isinstance(node, Macro) and opened.get(node.name):
            start = opened[node.name].pop()
            opening, *body = done[start:]
            assert isinstance(opening, Macro)
            for starts in opened.values():
                del starts[bisect_left(starts, start) :]
            split = next(
                (
                    at
                    for at, part in enumerate(body)
                    if isinstance(part, Macro) and part.name == "else" and "else" in str(part.inside[0])
                ),
                None,
            )
            done[start:] = [
                opening._replace(branches=(body, []) if split is None else (body[:split], body[split + 1 :]))
            ]
            continue
        if isinstance(node, Macro) and _BLOCKS.get(node.name) == len(node.arguments):
            opened.setdefault("/" + node.name, []).append(len(done))
        done.append(node)
    return done

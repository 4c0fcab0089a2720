"""Markdown to HTML. SillyTavern's dialect is older than CommonMark, so a few of markdown-it's rules are replaced."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import cast

from markdown_it import MarkdownIt, rules_block
from markdown_it.renderer import RendererHTML
from markdown_it.ruler import RuleOptionsType
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# Markdown is not read inside one of these, if it starts a line and is closed.
_RAW_ELEMENT = re.compile(
    r"<(address|article|aside|audio|blockquote|canvas|div|dl|fieldset|figure|footer|form|h[1-6]|header|hgroup|iframe|"
    r"math|nav|noscript|ol|output|p|pre|script|section|style|table|ul|video)\b[^>]*>|<!--",
    re.IGNORECASE,
)
# A browser takes far more for a tag than CommonMark does, such as <status_bar>.
_TAG = re.compile(r"<!--.*?-->|<code\b[^<>]*>[^<]*</code>|<[a-zA-Z/?!][^<>]*>", re.DOTALL)
_HEADING = re.compile(r"(#{1,6})[ \t]*(.+?)[ \t#]*$")
_NARROW_COLUMN = re.compile(r"(?<![-=])-(?![-=])")
# markdown-it takes this character out of its input, so it can stand for an asterisk that may be emphasis.
_ASTERISK = "\0"
_EMPHASES = [
    (re.compile(rf"\0{{{stars}}}([^\s{'' if stars > 1 else _ASTERISK}].*?)\0{{{stars}}}", re.DOTALL), opening, closing)
    for stars, opening, closing in ((3, "<b><i>", "</i></b>"), (2, "<b>", "</b>"), (1, "<i>", "</i>"))
]


def _line_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _end_of_element(text: str, opening: re.Match[str]) -> int | None:
    if opening[1] is None:
        end = text.find("-->", opening.end())
        return end + 3 if end >= 0 else None
    depth = 0
    for tag in re.compile(rf"<(/?){opening[1]}\b[^>]*>", re.IGNORECASE).finditer(text, opening.start()):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None


def _raw_element(state: StateBlock, line: int, last_line: int, is_silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    opening = None if state.is_code_block(line) else _RAW_ELEMENT.match(state.src, start)
    end = opening and _end_of_element(state.src, opening)
    if not end or end > state.eMarks[last_line - 1]:
        return False
    if not is_silent:
        state.push("html_block", "", 0).content = state.src[start:end]
        closing_line = bisect_left(state.eMarks, end, line, last_line)
        # What follows on the same line is Markdown again.
        has_more = bool(state.src[end : state.eMarks[closing_line]].strip())
        if has_more:
            state.bMarks[closing_line], state.tShift[closing_line] = end, 0
            state.sCount[closing_line] = state.blkIndent
            state.md.block.tokenize(state, closing_line, closing_line + 1)
        state.line = max(state.line, closing_line + 1)
    return True


def _closed_fence(state: StateBlock, line: int, last_line: int, is_silent: bool) -> bool:
    marks = _line_of(state, line)[:3]
    is_closed = marks in ("```", "~~~") and state.src.find(marks, state.eMarks[line]) >= 0
    return is_closed and rules_block.fence(state, line, last_line, is_silent)


def _heading(state: StateBlock, line: int, last_line: int, is_silent: bool) -> bool:
    """It needs no space after its signs."""
    found = None if state.is_code_block(line) else _HEADING.match(_line_of(state, line)[:2000])
    if found and not is_silent:
        state.push("heading_open", "h1", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = found[2], []
        state.push("heading_close", "h1", -1)
        state.line = line + 1
    return bool(found)


def _table(state: StateBlock, line: int, last_line: int, is_silent: bool) -> bool:
    """Each column needs two dashes under its head."""
    rule = _line_of(state, line + 1) if line + 1 < last_line else ""
    return "--" in rule and not _NARROW_COLUMN.search(rule) and rules_block.table(state, line, last_line, is_silent)


def _tag(state: StateInline, is_silent: bool) -> bool:
    found = _TAG.match(state.src, state.pos, state.posMax) if state.src[state.pos] == "<" else None
    if found:
        if not is_silent:
            state.push("html_inline", "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _asterisk(state: StateInline, is_silent: bool) -> bool:
    if state.src[state.pos] != "*":
        return False
    if not is_silent:
        state.pending += _ASTERISK
    state.pos += 1
    return True


def _emphasized(found: re.Match[str], opening: str, closing: str) -> str:
    return found[0] if found[1][-1].isspace() else opening + found[1] + closing


def _pair_asterisks(state: StateCore) -> None:
    """An asterisk pairs with the very next one, whatever stands beside them. So bold works in Chinese too."""
    for token in state.tokens:
        if token.children and "*" in token.content:
            html = _RENDERER.renderInline(token.children, state.md.options, state.env)
            for pattern, opening, closing in _EMPHASES:
                html = pattern.sub(partial(_emphasized, opening=opening, closing=closing), html)
            token.children = [Token("html_inline", "", 0, content=html.replace(_ASTERISK, "*"))]


def _list_item(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: object, env: object) -> str:
    token = tokens[at]
    return f'<li data-marker="{token.info}{token.markup}">' if token.info else "<li>"


def _code(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: object, env: object) -> str:
    """SillyTavern reads an entity such as &lt; in code too."""
    tag = "code" if tokens[at].type == "code_inline" else "pre"
    return f"<{tag}>{tokens[at].content.replace('<', '&lt;')}</{tag}>"


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    interrupts: RuleOptionsType = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    for name, rule in (("html_block", _raw_element), ("fence", _closed_fence), ("heading", _heading)):
        parser.block.ruler.at(name, rule, interrupts)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.inline.ruler.at("html_inline", _tag)
    parser.inline.ruler.before("emphasis", "asterisk", _asterisk)
    parser.core.ruler.push("pair_asterisks", _pair_asterisks)
    parser.add_render_rule("list_item_open", _list_item)
    for name in ("code_inline", "code_block", "fence"):
        parser.add_render_rule(name, _code)
    return parser


_PARSER = _parser()
_RENDERER = cast(RendererHTML, _PARSER.renderer)


def html_of(markdown: str) -> str:
    html: str = _PARSER.render(markdown)
    return html

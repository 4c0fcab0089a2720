"""Expands the macros whose values the files can tell."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lorebook_tui.models.story import Setup, Speaker

_MACRO = re.compile(r"\{\{((?:[^{}]|\{\{[^{}]*\}\})*)\}\}|<(USER|BOT|CHAR|GROUP)>", re.IGNORECASE)
_TRIM = re.compile(r"\{\{trim\}\}", re.IGNORECASE)
_SILENT = re.compile(r"//|(set|add)(global)?var::|banned ", re.IGNORECASE)
_VARIABLE = re.compile(r"getvar::(.*)", re.IGNORECASE)
_CARD_MACROS = {
    "description": "card description", "personality": "card personality", "scenario": "scenario",
    "persona": "persona description", "chardepthprompt": "character's note", "creatornotes": "creator notes",
}  # fmt: skip


class Expansion(NamedTuple):
    # A macro of unknown value leaves a space.
    text: str
    # For each such macro, words that its value may hold: the choices of `{{random}}`, a variable's latest value.
    unknown: tuple[str, ...] = ()


class Macros:
    def __init__(self, setup: Setup, speaker: Speaker) -> None:
        group = ", ".join(setup.group_members) or speaker.name
        self._variables = setup.variables
        self._card = speaker.texts
        self._values = {
            "user": setup.user_name, "char": speaker.name, "bot": speaker.name, "group": group,
            "charifnotgroup": group, "newline": "\n", "noop": "",
        }  # fmt: skip

    def expand(self, text: str, escape: Callable[[str], str] = str) -> Expansion:
        if "{{" not in text and "<" not in text:
            return Expansion(text)
        unknown: list[str] = []
        return Expansion(self._expand(text, escape, unknown, inside_card=False), tuple(unknown))

    def _expand(self, text: str, escape: Callable[[str], str], unknown: list[str], inside_card: bool) -> str:
        def value_of(match: re.Match[str]) -> str:
            body = match[2] or match[1]
            name = body.lower()
            if name in self._values and (name != "bot" or match[2]):
                return escape(self._values[name])
            if name in _CARD_MACROS and not inside_card:
                return escape(self._expand(self._card.get(_CARD_MACROS[name], ""), str, unknown, inside_card=True))
            if _SILENT.match(body):
                return ""
            variable = _VARIABLE.match(body)
            words = f"{body} {self._variables.get(variable[1].strip(), '')}" if variable else body
            unknown.append(self._expand(words, str, unknown, inside_card) if not variable else words)
            return " "

        first, *others = _TRIM.split(text)
        if others:
            inner = (piece.strip("\r\n") for piece in others[:-1])
            text = "".join((first.rstrip("\r\n"), *inner, others[-1].lstrip("\r\n")))
        return _MACRO.sub(value_of, text)

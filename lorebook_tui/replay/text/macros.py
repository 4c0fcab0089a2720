"""Expands the macros whose values the files can tell."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lorebook_tui.models.story import Setup

_MACRO = re.compile(r"\{\{((?:[^{}]|\{\{[^{}]*\}\})*)\}\}|<(USER|BOT|CHAR|GROUP)>", re.IGNORECASE)
_TRIM = re.compile(r"\{\{trim\}\}", re.IGNORECASE)
_SILENT = re.compile(r"//|(set|add)(global)?var::|banned ", re.IGNORECASE)
_VARIABLE = re.compile(r"getvar::(.*)", re.IGNORECASE)
_CHOICE = re.compile(r"(?:random|pick)\s?::?(.*)", re.IGNORECASE | re.DOTALL)
_CARD_MACROS = {
    "description": "card description", "personality": "card personality", "scenario": "scenario",
    "persona": "persona description", "chardepthprompt": "character's note", "creatornotes": "creator notes",
    "mesexamplesraw": "example dialogue",
}  # fmt: skip
_CLOCK_WORDS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "date": "January February March April May June July August September October November December",
    "time": "AM PM",
}
# Holds an unknown macro's place until the letters that touch it have been taken out with it.
_GAP = "\ufdd0"
_AROUND_GAP = re.compile(f"((?<![A-Za-z0-9_])[A-Za-z0-9_]*|){_GAP}([A-Za-z0-9_]*)")


class Expansion(NamedTuple):
    # A macro of unknown value leaves a space, in place of the whole word that it is part of.
    text: str
    # Texts that may stand there: the choices of `{{random}}`, a variable's latest value, the macro as written.
    unknown: tuple[str, ...] = ()


class Macros:
    def __init__(self, setup: Setup) -> None:
        speaker = setup.speaker
        group = ", ".join(setup.group_members) or speaker.name
        self._variables = setup.variables
        self._card = setup.texts
        self._values = {
            "user": setup.persona.name, "char": speaker.name, "bot": speaker.name, "group": group,
            "charifnotgroup": group, "newline": "\n", "noop": "",
        }  # fmt: skip

    def expand(self, text: str, escape: Callable[[str], str] = str) -> Expansion:
        if "{{" not in text and "<" not in text:
            return Expansion(text)
        gaps: list[list[str]] = []
        text = self._expand(text.replace(_GAP, "\ufffd"), escape, gaps, inside_card=False)
        unknown: list[str] = []
        remaining = iter(gaps)

        def take_out(word: re.Match[str]) -> str:
            unknown.extend(word[1] + value + word[2] for value in next(remaining, [""]))
            return " "

        return Expansion(_AROUND_GAP.sub(take_out, text) if gaps else text, tuple(unknown))

    def _expand(self, text: str, escape: Callable[[str], str], gaps: list[list[str]], inside_card: bool) -> str:
        def value_of(match: re.Match[str]) -> str:
            body = match[2] or match[1]
            name = body.lower()
            if name in self._values and (name != "bot" or match[2]):
                return escape(self._values[name])
            if name in _CARD_MACROS and not inside_card:
                return escape(self._expand(self._card.get(_CARD_MACROS[name], ""), str, gaps, inside_card=True))
            if _SILENT.match(body):
                return ""
            gaps.append(self._possible_values(body, inside_card))
            return _GAP

        first, *others = _TRIM.split(text)
        if others:
            inner = (piece.strip("\r\n") for piece in others[:-1])
            text = "".join((first.rstrip("\r\n"), *inner, others[-1].lstrip("\r\n")))
        return _MACRO.sub(value_of, text)

    def _possible_values(self, body: str, inside_card: bool) -> list[str]:
        def plainly(text: str) -> str:
            inner: list[list[str]] = []
            words = self._expand(text, str, inner, inside_card=True).replace(_GAP, " ")
            return " ".join([words, *(value for values in inner for value in values)])

        if choice := _CHOICE.match(body):
            choices = plainly(choice[1])
            return choices.split("::") if "::" in choices else [option.strip() for option in choices.split(",")]
        if variable := _VARIABLE.match(body):
            return ["", self._variables.get(variable[1].strip(), "")]
        if body.lower() == "mesexamples" and not inside_card:
            return [plainly(self._card.get("example dialogue", ""))]
        # SillyTavern leaves a macro that it does not know as it is written.
        return [f" {_CLOCK_WORDS[body.lower()]} "] if body.lower() in _CLOCK_WORDS else ["", f"{{{{{body}}}}}"]


def outside_macros(text: str) -> list[str]:
    """The pieces of a text that lie between its macros."""
    return _MACRO.split(text)[:: _MACRO.groups + 1]

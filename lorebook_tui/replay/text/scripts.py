"""Prompt-only regex scripts, which change a message between the file and the scan."""

import re

from lorebook_tui.models.settings import RegexScript
from lorebook_tui.replay.regex.pattern import SLASHED, BadRegexError, Pattern, join_surrogates
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Expansion, Macros

_REFERENCE = re.compile(r"\{\{match\}\}|\$(\d{1,4})|\$<([^>]+)>", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\^$.*+?()[\]{}|/\n]")
# Scripts that feed each other could grow a message without end.
_LONGEST_RESULT = 4_000_000


class RunawayScriptError(Exception):
    pass


def _escape(value: str) -> str:
    return _SPECIAL.sub(lambda found: "\\n" if found[0] == "\n" else "\\" + found[0], value)


def _group_of(reference: re.Match[str]) -> int | str:
    return reference[2] or int(reference[1] or 0)


class Script:
    def __init__(self, script: RegexScript, macros: Macros, index: KeyIndex) -> None:
        self.settings = script
        self._macros = macros
        self._trim = [macros.expand(text).text for text in script.trim]
        self._groups = tuple(dict.fromkeys(map(_group_of, _REFERENCE.finditer(script.replace))))
        find = script.find
        if script.substitute in (1, 2):
            find = macros.expand(find, _escape if script.substitute == 2 else str).text
        slashed = SLASHED.fullmatch(find)
        self._pattern: Pattern | None
        try:
            self._pattern = index.pattern(slashed[1], slashed[2]) if slashed else index.pattern(find, "")
        except BadRegexError:
            self._pattern = None

    def applies(self, is_user: bool, depth: int) -> bool:
        script = self.settings
        return (
            (script.on_user if is_user else script.on_others)
            and (script.min_depth is None or depth >= script.min_depth)
            and (script.max_depth is None or depth <= script.max_depth)
        )

    def run(self, text: str) -> Expansion:
        """Raises RegexTimeoutError or RunawayScriptError."""
        if self._pattern is None or not text:
            return Expansion(text)
        units = self._pattern.units(text)
        pieces: list[str] = []
        unknown: dict[str, None] = {}
        done = added = 0
        for whole, *spans in self._pattern.find(units, text, "g" in self._pattern.flags, self._groups):
            start, end = whole or (0, 0)
            captured = [join_surrogates(units[span[0] : span[1]]) if span else "" for span in spans]
            replacement = self._replacement(dict(zip(self._groups, captured, strict=True)))
            pieces += (units[done:start], replacement.text)
            unknown.update(dict.fromkeys(replacement.unknown))
            done = end
            added += len(replacement.text)
            if added > _LONGEST_RESULT:
                raise RunawayScriptError
        return Expansion(join_surrogates("".join(pieces) + units[done:]), tuple(unknown))

    def _replacement(self, captured: dict[int | str, str]) -> Expansion:
        def fill(reference: re.Match[str]) -> str:
            text = captured[_group_of(reference)]
            for unwanted in self._trim:
                text = text.replace(unwanted, "")
            return text

        return self._macros.expand(_REFERENCE.sub(fill, self.settings.replace))

"""Prompt-only regex scripts, which change a message between the file and the scan."""

import re
from collections.abc import Sequence
from functools import cached_property

from lorebook_tui.models.javascript import SURROGATE, join_surrogates, regex_escape
from lorebook_tui.models.settings import RegexScript
from lorebook_tui.replay import reasons
from lorebook_tui.replay.regex.pattern import SLASHED, BadRegexError, Pattern, RegexTimeoutError
from lorebook_tui.replay.regex.worker import Spans
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Expansion, Macros

_REFERENCE = re.compile(r"\{\{match\}\}|\$(\d{1,4})|\$<([^>]+)>", re.IGNORECASE)
# Scripts that feed each other could grow a message without end.
_LONGEST_RESULT = 4_000_000


class RunawayScriptError(Exception):
    pass


def _group_of(reference: re.Match[str]) -> int | str:
    # No group's name has a lone surrogate, and the regex library takes none.
    return SURROGATE.sub("?", reference[2]) if reference[2] else int(reference[1] or 0)


class Script:
    def __init__(self, script: RegexScript, macros: Macros, index: KeyIndex) -> None:
        self.settings = script
        self._macros = macros
        self._trim = [macros.expand(text).text for text in script.trim]
        self._groups = tuple(dict.fromkeys(map(_group_of, _REFERENCE.finditer(script.replace))))
        find = script.find
        if script.substitute in (1, 2):
            escape = regex_escape if script.substitute == 2 else str
            find = macros.expand(find, escape).text
        slashed = SLASHED.fullmatch(find)
        self._pattern: Pattern | None
        try:
            self._pattern = index.pattern(slashed[1], slashed[2]) if slashed else index.pattern(find, "")
        except BadRegexError:
            self._pattern = None

    def applies(self, placement: int, depth: float | None) -> bool:
        script = self.settings
        return placement in script.placements and (
            depth is None
            or (
                (script.min_depth is None or depth >= script.min_depth)
                and (script.max_depth is None or depth <= script.max_depth)
            )
        )

    def run(self, text: str) -> Expansion:
        """Raises RegexTimeoutError or RunawayScriptError."""
        if self._pattern is None or not text:
            return Expansion(text)
        units = self._pattern.units(text)
        pieces: list[str] = []
        unknown: list[str] = []
        done = added = 0
        for whole, *spans in self._pattern.find(units, text, "g" in self._pattern.flags, self._groups):
            start, end = whole or (0, 0)
            replacement = self._replacement(units, spans) if spans else self._fixed_replacement
            pieces += (units[done:start], replacement.text)
            unknown += replacement.unknown
            done = end
            added += len(replacement.text)
            if added > _LONGEST_RESULT:
                raise RunawayScriptError
        if not pieces:
            return Expansion(text)
        return Expansion(join_surrogates("".join(pieces) + units[done:]), tuple(dict.fromkeys(unknown)))

    @cached_property
    def _fixed_replacement(self) -> Expansion:
        """For one that refers to no group."""
        return self._replacement("", [])

    def _replacement(self, units: str, spans: Spans) -> Expansion:
        def fill(reference: re.Match[str]) -> str:
            span = spans[self._groups.index(_group_of(reference))]
            text = join_surrogates(units[span[0] : span[1]]) if span else ""
            for unwanted in self._trim:
                text = text.replace(unwanted, "")
            return text

        return self._macros.expand(_REFERENCE.sub(fill, self.settings.replace))


def run_scripts(scripts: Sequence[Script], text: str) -> tuple[str, list[str], str]:
    """The text that is surely left, texts that may be there as well, and the reason that we cannot tell."""
    possible: list[str] = []
    uncertainty = reasons.MACRO
    for script in scripts:
        try:
            result = script.run(text)
            text = result.text
            possible += result.unknown
        except (RegexTimeoutError, RunawayScriptError):
            possible += (text, *(other.settings.replace for other in scripts))
            text, uncertainty = "", reasons.REGEX_TIMEOUT
    return text, possible, uncertainty

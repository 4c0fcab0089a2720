"""Text that is scanned for every entry besides the history, and the moment that macros can ask about."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lorebook_tui.models.chat import Chat, Kind
from lorebook_tui.models.javascript import trim
from lorebook_tui.models.planned_scan import (
    AUTHORS_NOTE,
    CARD_NOTE,
    INJECT,
    PERSONA,
    QUIET_PROMPT,
    SUMMARY,
    InjectedText,
    Occasion,
    PlannedScan,
)
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay import reasons
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.parts import Part, part_of


def injected_texts(occasion: Occasion, setup: Setup, is_note_due: bool) -> Iterator[InjectedText]:
    if occasion.injected is not None:
        yield from occasion.injected
        return
    for place, summary in enumerate(occasion.summaries if setup.summary_template else ()):
        if summary:
            text = trim(summary).join(re.split(r"(?i)\{\{\s*summary\s*\}\}", setup.summary_template or ""))
            yield InjectedText(text, SUMMARY, len(occasion.summaries) == 1, place == 0)
    if setup.scan.scan_note:
        if is_note_due:
            yield InjectedText(setup.note.text_for(setup.speaker.card_stem), AUTHORS_NOTE)
        yield from (InjectedText(note, CARD_NOTE) for note in setup.speaker.notes)
    if setup.persona.is_at_depth:
        # It is put in place by a generation, too late for that one's own scan.
        yield InjectedText(setup.persona.description, PERSONA, not occasion.is_after_pause, not occasion.is_after_pause)
    # Nothing tells when it was made.
    yield from (InjectedText(text, INJECT, setup.variables_are_current) for text in setup.injects)
    yield InjectedText(occasion.prompt, QUIET_PROMPT)


def injected_part(injected: InjectedText, macros: Macros, index: KeyIndex) -> Part:
    part = part_of(index, macros.expand(injected.text), injected.source)
    if injected.is_sure or (macros.is_guessing and injected.is_likely):
        return part
    possible = () if macros.is_guessing else (part.segment, *part.possible)
    return replace(part, segment=index.segment(""), possible=possible, uncertainty=reasons.INJECTED)


def moment_of(chat: Chat, scan: PlannedScan) -> tuple[str, ...]:
    """The values of MOMENT_MACROS."""
    then = scan.evidence and scan.evidence.messages
    messages, length = (then, len(then)) if then else (chat.messages, scan.turn.message)

    def latest(is_user: bool) -> str:
        earlier = (messages[place] for place in reversed(range(length)))
        return next(
            (m.text for m in earlier if m.is_user == is_user and m.scanned and m.kind is not Kind.TOOL_CALL), ""
        )

    text, number = (messages[length - 1].text, str(messages[length - 1].number)) if length else ("", "")
    return text, latest(True), latest(False), number, scan.occasion.model, scan.occasion.trigger

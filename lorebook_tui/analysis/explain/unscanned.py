"""Texts that an author may take to be scanned, though they are not."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.entry import EXTRA_SOURCES
from lorebook_tui.models.settings import Placement
from lorebook_tui.models.story import AUTHORS_NOTE, INJECT, SUMMARY
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.prepared import PreparedEntry
from lorebook_tui.replay.text.parts import MESSAGE, Part
from lorebook_tui.replay.text.scripts import run_scripts
from lorebook_tui.replay.text.terms import Segment
from lorebook_tui.replay.trace import Trace

# A key that is further beyond the Scan Depth than this is no near miss.
LOOK_BEYOND = 4


class Unscanned(NamedTuple):
    part: Part
    # Goes on from the key.
    sentence: str
    fix: Callable[[], Change] | None = None


def _window(trace: Trace, depth: int) -> tuple[list[int], int]:
    """The numbers of the scanned messages, newest first, and where they begin."""
    numbers = [part.message for part in trace.messages(depth) if part.source == MESSAGE and part.message is not None]
    return numbers, min(numbers, default=trace.scan.turn.message)


def unscanned_texts(trace: Trace, item: PreparedEntry) -> list[Unscanned]:
    """The texts that the user can see, but that the scan did not read. The nearest first."""
    context, scan, entry = trace.context, trace.scan, item.entry
    setup, depth = context.setup, max(trace.passes[-1].depth_of(item), 0)
    found = []

    def add(text: str, source: str, number: int | None, sentence: str, *fix: Any) -> None:
        if text:
            found.append(
                Unscanned(Part(Segment(text), source, number), sentence, partial(make_change, *fix) if fix else None)
            )

    window, oldest = _window(trace, depth)
    messages = context.history.chat.messages
    for message in reversed(messages[oldest : scan.turn.message]):
        number, where = message.number, f"is in #{message.number}"
        if number not in window:
            left_out = "which was hidden then" if message.scanned else f"a {message.kind.value}, which is not scanned"
            what = "which is hidden" if message.hidden else left_out
            add(message.text, MESSAGE, number, f"{where}, {what}")
            continue
        text, placement = message.text, Placement.USER if message.is_user else Placement.OTHERS
        # Whichever script is the last to be given the key removes it.
        stages = []
        for script in context.scripts:
            if script.applies(placement, window.index(number)):
                stages.append((text, script.settings.name))
                text = run_scripts([script], text)[0]
        for given, name in reversed(stages):
            add(given, MESSAGE, number, f"{where}, but the regex script {quoted(name)} removes it before the scan")
        why = "which is scanned only with Add to Prompts on, and for the newest messages"
        add(message.extras.reasoning, "reasoning", number, f"is in the reasoning of #{number}, {why}")
        add(
            message.extras.shown,
            "shown text",
            number,
            f"is in #{number} as it is shown, but the scan reads the untranslated text",
        )
        if not context.settings.include_names:
            add(
                message.name,
                MESSAGE,
                number,
                f"is the name on #{number}, but Include Names is off",
                None,
                "include_names",
                True,
            )

    if scan.is_reply:
        number, own = scan.turn.message, messages[scan.turn.message].swipes[scan.turn.swipe].text
        add(
            own,
            MESSAGE,
            number,
            f"is in #{number} itself, which was written after the scan. It counts for the next reply",
        )

    def expanded(text: str) -> str:
        return context.macros.expand(text).text

    note = expanded(setup.note.text_for(setup.speaker.card_stem))
    if not context.settings.scan_note:
        add(note, AUTHORS_NOTE, None, "is in the Author's Note, which is not scanned", None, "scan_note", True)
    elif not context.is_note_due:
        add(note, AUTHORS_NOTE, None, "is in the Author's Note, which is off or not due this turn")
    switches = {source: switch for switch, source in EXTRA_SOURCES.items()}
    for source, text in setup.texts.items():
        # The first message is in the chat, if it was used.
        if source in ("first message", "card version"):
            continue
        if source in switches:
            add(
                expanded(text),
                source,
                None,
                f"is in the {source}, which this entry does not scan",
                entry,
                switches[source],
                True,
            )
        else:
            add(expanded(text), source, None, f"is in the card's {source}, a field that is never scanned")
    for text in setup.unscanned_injects:
        add(expanded(text), INJECT, None, "is in the text of an /inject that lacks scan=true")
    for summary in scan.occasion.summaries[:1] if setup.summary_template is None else ():
        add(summary, SUMMARY, None, "is in the summary, but Summarize's Include in World Info Scanning is off")
    return found

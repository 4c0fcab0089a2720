"""Texts that an author may take to be scanned, though they are not."""

from collections.abc import Iterator
from typing import NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.chat import Message
from lorebook_tui.models.entry import EXTRA_SOURCES, Entry
from lorebook_tui.models.planned_scan import AUTHORS_NOTE, INJECT, SUMMARY
from lorebook_tui.models.settings import Placement
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.context import ScanContext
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
    fix: Change | None = None


def _part(text: str, source: str, message: int | None = None) -> Part:
    return Part(Segment(text), source, message)


def unscanned_texts(trace: Trace, item: PreparedEntry) -> list[Unscanned]:
    """The texts that the user can see, but that the scan did not read. The nearest first."""
    found = (*_in_the_chat(trace, item), *_around_the_chat(trace, item.entry))
    return [each for each in found if each.part.segment.text]


def _in_the_chat(trace: Trace, item: PreparedEntry) -> Iterator[Unscanned]:
    messages, turn = trace.context.history.chat.messages, trace.scan.turn
    scanned = trace.messages(max(trace.passes[-1].depth_of(item), 0))
    window = [part.message for part in scanned if part.source == MESSAGE and part.message is not None]
    for message in reversed(messages[min(window, default=turn.message) : turn.message]):
        if message.number in window:
            yield from _in_a_scanned_message(trace.context, message, window.index(message.number))
        else:
            sentence = f"is in #{message.number}, {_why_left_out(message)}"
            yield Unscanned(_part(message.text, MESSAGE, message.number), sentence)
    if trace.scan.is_reply:
        sentence = f"is in #{turn.message} itself, which was written after the scan. It counts for the next reply"
        yield Unscanned(_part(messages[turn.message].swipes[turn.swipe].text, MESSAGE, turn.message), sentence)


def _why_left_out(message: Message) -> str:
    if message.hidden:
        return "which is hidden"
    return "which was hidden then" if message.scanned else f"a {message.kind.value}, which is not scanned"


def _in_a_scanned_message(context: ScanContext, message: Message, depth: int) -> Iterator[Unscanned]:
    number, text, stages = message.number, message.text, []
    for script in context.scripts:
        if script.applies(Placement.USER if message.is_user else Placement.OTHERS, depth):
            stages.append((text, script.settings.name))
            text = run_scripts([script], text)[0]
    # Whichever script is the last to be given the key removes it.
    for given, name in reversed(stages):
        sentence = f"is in #{number}, but the regex script {quoted(name)} removes it before the scan"
        yield Unscanned(_part(given, MESSAGE, number), sentence)
    yield Unscanned(
        _part(message.extras.reasoning, "reasoning", number),
        f"is in the reasoning of #{number}, which is scanned only with Add to Prompts on, and for the newest messages",
    )
    yield Unscanned(
        _part(message.swipes[message.chosen].translation, "shown text", number),
        f"is in #{number} as it is shown, but the scan reads the untranslated text",
    )
    if not context.settings.include_names:
        sentence = f"is the name on #{number}, but Include Names is off"
        yield Unscanned(_part(message.name, MESSAGE, number), sentence, make_change(None, "include_names", True))


def _around_the_chat(trace: Trace, entry: Entry) -> Iterator[Unscanned]:
    """The Author's Note, the card's fields, injected texts and the summary."""
    context, setup = trace.context, trace.context.setup

    def expanded(text: str, source: str) -> Part:
        return _part(context.macros.expand(text).text, source)

    note = expanded(setup.note.text_for(setup.speaker.card_stem), AUTHORS_NOTE)
    if not context.settings.scan_note:
        yield Unscanned(note, "is in the Author's Note, which is not scanned", make_change(None, "scan_note", True))
    elif not context.is_note_due:
        yield Unscanned(note, "is in the Author's Note, which is off or not due this turn")
    switches = {source: switch for switch, source in EXTRA_SOURCES.items()}
    for source, text in setup.texts.items():
        if source in switches:
            fix = make_change(entry, switches[source], True)
            yield Unscanned(expanded(text, source), f"is in the {source}, which this entry does not scan", fix)
        # The first message is in the chat, if it was used.
        elif source not in ("first message", "card version"):
            yield Unscanned(expanded(text, source), f"is in the card's {source}, a field that is never scanned")
    for text in setup.unscanned_injects:
        yield Unscanned(expanded(text, INJECT), "is in the text of an /inject that lacks scan=true")
    if trace.scan.occasion.summaries and setup.summary_template is None:
        sentence = "is in the summary, but Summarize's Include in World Info Scanning is off"
        yield Unscanned(_part(trace.scan.occasion.summaries[0], SUMMARY), sentence)

"""Texts that an author may take to be scanned, though they are not."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from lorebook_tui.analysis.what_if.changes import Change, make_change
from lorebook_tui.models.entry import EXTRA_SOURCES
from lorebook_tui.models.settings import Placement
from lorebook_tui.models.text import count, quoted
from lorebook_tui.replay.injected import INJECT, SUMMARY
from lorebook_tui.replay.scan.prepared import MAX_DEPTH, PreparedEntry
from lorebook_tui.replay.text.macro_syntax import MacroLimitError
from lorebook_tui.replay.text.parts import AUTHORS_NOTE, MESSAGE, Part
from lorebook_tui.replay.text.scripts import run_scripts
from lorebook_tui.replay.text.terms import Segment
from lorebook_tui.replay.trace import Trace

# An older message is worth a deeper scan only if it is this near.
_WORTH_DEEPENING = 20


LOOK_BEYOND = 4


class Unscanned(NamedTuple):
    part: Part
    # Goes on from the key.
    sentence: str
    fix: Callable[[], Change] | None = None


def unscanned_texts(trace: Trace, item: PreparedEntry) -> list[Unscanned]:
    """The nearest first."""
    context, scan, entry = trace.context, trace.scan, item.entry
    setup, depth = context.setup, max(trace.passes[-1].depth_of(item), 0)
    found = []

    def add(text: str, source: str, number: int | None, sentence: str, *fix: Any) -> None:
        if text:
            found.append(
                Unscanned(Part(Segment(text), source, number), sentence, partial(make_change, *fix) if fix else None)
            )

    window = {part.message: part for part in trace.messages(depth) if part.source == MESSAGE}
    oldest = min((number for number in window if number is not None), default=scan.turn.message)
    messages = context.history.chat.messages
    for message in reversed(messages[oldest : scan.turn.message]):
        number, where = message.number, f"is in #{message.number}"
        if number not in window:
            what = "which is hidden" if message.hidden else f"a {message.kind.value}, which is not scanned"
            add(message.text, MESSAGE, number, f"{where}, {what}")
            continue
        text, placement = message.text, Placement.USER if message.is_user else Placement.OTHERS
        # Whichever script is the last to be given the key removes it.
        stages = []
        for script in context.scripts:
            if script.applies(placement, list(window).index(number)):
                stages.append((text, script.settings.name))
                text = run_scripts([script], text)[0]
        for given, name in reversed(stages):
            add(given, MESSAGE, number, f"{where}, but the regex script {quoted(name)} removes it before the scan")
        why = "which is scanned only with Add to Prompts on, and for the newest messages"
        add(message.extras.reasoning, "reasoning", number, f"is in the reasoning of #{number}, {why}")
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

    def expanded(text: str) -> str:
        try:
            return context.macros.expand(text).text
        except MacroLimitError:
            return text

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
    for summary in scan.summaries[:1] if setup.summary_template is None else ():
        add(summary, SUMMARY, None, "is in the summary, but Summarize's Include in World Info Scanning is off")
    length = context.history.length_before(oldest)
    for beyond, message in enumerate(reversed(context.history.messages[max(length - MAX_DEPTH, 0) : length]), 1):
        sentence = f"was last seen in #{message.number}, {count(beyond, 'message')} beyond the scan depth of {depth}"
        is_near = LOOK_BEYOND < beyond <= _WORTH_DEEPENING and depth + beyond <= MAX_DEPTH
        add(message.text, MESSAGE, message.number, sentence, *(entry, "scanDepth", depth + beyond) * is_near)
    return found

"""The output of the commands on a chat, for people."""

from collections.abc import Iterable

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN, Explanation
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.assumptions import assumptions
from lorebook_tui.analysis.views.cells import (
    CAME,
    CELL_GLYPHS,
    CELL_NAMES,
    STAYED,
    UNSURE,
    WAITING,
    WENT,
    Cell,
    RuleSet,
)
from lorebook_tui.analysis.views.prompt import outline_rows
from lorebook_tui.analysis.views.steps import SILLYTAVERN
from lorebook_tui.analysis.views.timeline import life_of
from lorebook_tui.analysis.what_if.assignments import as_flags
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import TypedStory
from lorebook_tui.models.text import Piece, about, count, listed, one_line
from lorebook_tui.output.page import Page
from lorebook_tui.output.wording import books_line, outline_lines, sent_tokens, settings_line, timers_sentence
from lorebook_tui.replay.generation import Generation

_SIGNS = {
    CAME: ("+", "good"), STAYED: ("=", ""), WENT: ("-", "bad"), WAITING: ("~", "dim"), UNSURE: ("?", "warn"),
}  # fmt: skip
_STATE_STYLES = {ACTIVE: "bold good", INACTIVE: "bold bad", UNCERTAIN: "bold warn"}
# Naming each key means scanning every generation again, which a long chat should not wait for.
_MOST_DETAILED = 400


def _heading(page: Page, inspection: Inspection, rules: RuleSet) -> None:
    story = inspection.story
    sizes = (
        f"{count(len(story.chat.messages) - story.chat.awaits_reply, 'message')}, "
        f"{count(len(inspection.generations), 'generation')}"
    )
    page.line((one_line(story.title), "bold"), f": {sizes}")
    page.paragraph(f"Books: {books_line(story)}")
    page.paragraph(f"Settings: {settings_line(story.setup)}")
    if not isinstance(story, TypedStory):
        page.paragraph(timers_sentence(inspection.timer_check))
    for assumption in assumptions(inspection):
        page.paragraph(f"Assumed: {assumption}", style="dim")
    if rules != SILLYTAVERN:
        page.paragraph(f"Rules: {rules.title}, in generations. This is what it lists, not what was sent.")
    if inspection.effect:
        page.paragraph(
            f"What if {as_flags(inspection.changes)}: {inspection.effect.summary(inspection.changes)}",
            style="bold whatif",
        )


def _title_of(inspection: Inspection, generation: Generation, rules: RuleSet) -> list[Piece | str]:
    chat, turn = inspection.chat, generation.turn
    message = chat.messages[turn.message]
    notes = rules.summary(inspection, generation)
    if generation.insertions:
        sources = listed(f"#{added.source}" for added in generation.insertions)
        notes.append(f"{generation.insertions[0].kind}s of {sources}")
    preview = one_line(message.swipes[turn.swipe].text, 40)
    if isinstance(inspection.story, TypedStory):
        notes.append(f"{about(inspection.outline(generation).tokens, generation.context.counter.is_exact)} tokens")
        preview = preview or "(the next reply)"
    return [(f"{chat.label(turn)} {one_line(message.name, 30)}", "bold"), f"  {', '.join(notes)}  ", (preview, "dim")]


def print_replay(inspection: Inspection, rules: RuleSet) -> None:
    page = Page()
    _heading(page, inspection, rules)
    shelves = {context.shelf for context in inspection.replay.contexts}
    names = {
        entry: one_line(entry.name, 40) for shelf in shelves for book in shelf.books.values() for entry in book.entries
    }
    width = max(map(len, names.values()), default=0)

    for generation in inspection.generations:
        page.line()
        for news in inspection.marks.get(generation.turn, ()):
            page.line((f"[{one_line(news)}]", "key"))
        page.line(*_title_of(inspection, generation, rules))
        for event in rules.events_of(inspection, generation, detailed=len(inspection.generations) <= _MOST_DETAILED):
            sign, style = _SIGNS[event.kind]
            page.line((f"  {sign} {names[event.entry]:<{width}}", style), "  " + event.text)
        if rules == SILLYTAVERN:
            for entry_id in inspection.recorded_not_sent(generation):
                name = names[generation.entries[entry_id]]
                page.line((f"  ! {name:<{width}}", "warn"), "  " + CELL_NAMES[Cell.NOT_SENT])
    page.flush()


def print_prompts(inspection: Inspection) -> None:
    page = Page()
    _heading(page, inspection, SILLYTAVERN)
    for generation in inspection.generations:
        page.line()
        page.line(*_title_of(inspection, generation, SILLYTAVERN))
        page.line((sent_tokens(inspection, generation), "bold"))
        for line in outline_lines(outline_rows(inspection, generation), page.width):
            page.line(*line)
    page.flush()


def print_life(inspection: Inspection, rules: RuleSet, entry: Entry, ascii_only: bool) -> None:
    page = Page()
    _heading(page, inspection, rules)
    life = life_of(inspection, rules, entry)
    page.line()
    page.line((one_line(entry.name), "bold"), f" ({one_line(entry.address)})")
    labels = [inspection.chat.label(generation.turn) for generation in inspection.generations]
    width = max(map(len, labels), default=0)
    for label, (cell, detail) in zip(labels, life, strict=True):
        style = "dim" if cell is Cell.IDLE else ""
        page.line(
            (f"  {label:<{width}}  {CELL_GLYPHS[cell][ascii_only]} {CELL_NAMES[cell]:<19}{detail}".rstrip(), style)
        )
    page.flush()


def print_why(chat: Chat, turn: Turn, explanation: Explanation) -> None:
    page = Page()
    entry = explanation.entry
    page.line(
        (one_line(entry.name), "bold"),
        f" ({one_line(entry.address)}) at {chat.label(turn)}: ",
        (explanation.state, _STATE_STYLES[explanation.state]),
        f" ({explanation.reason})",
        (", but not sent" if explanation.not_inserted else "", "bold bad"),
        (", but sent" if explanation.is_inserted and explanation.state != ACTIVE else "", "bold good"),
    )
    for paragraph in explanation.paragraphs():
        page.paragraph(paragraph)
    if explanation.place and explanation.state == ACTIVE:
        page.paragraph(f"Its place in the prompt: {explanation.place}.")
    for hit in explanation.quotable_hits():
        before, words, after = hit.excerpt()
        page.line((f"  {hit.place}: ", "dim"), before, (words, "mark"), after)
    page.flush()


def print_sections(sections: Iterable[tuple[str, str]]) -> None:
    """Prints sections, each of which is a heading and a text."""
    page = Page()
    for number, (heading, text) in enumerate(sections):
        if number:
            page.line()
        page.line((one_line(heading), "bold"))
        page.line(text)
    page.flush()

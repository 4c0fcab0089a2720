"""One entry: its fields, why it was in or out, and its content."""

from dataclasses import replace

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN, Explanation
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.prompt import role_label
from lorebook_tui.analysis.views.snapshot_view import NOT_ON_THE_LIST, SCENE, Row, SnapshotView
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.entry import FIELD_OF, Position, position_label
from lorebook_tui.models.text import Line
from lorebook_tui.output.wording import keys_in_words, verb_for
from lorebook_tui.replay.generation import Generation
from lorebook_tui.ui.look import PIN

NO_BOOKS = (
    "No lorebook was found for this chat. Give SillyTavern's user folder with --data-dir, or a book with --lorebook."
)
NO_LINKED_BOOKS = "No lorebook that exists is linked to this chat. Press c to look for a dead link."
STATE_STYLES = {ACTIVE: "bold good", INACTIVE: "bold", UNCERTAIN: "bold warn"}


def explanation_of(view: SnapshotView, row: Row) -> Explanation | None:
    if view.inspection and view.generation and row.entry:
        return explain(view.inspection, view.generation, row.entry)
    return None


def why_lines(
    explanation: Explanation, inspection: Inspection, generation: Generation, fix_key: str = ""
) -> list[Line]:
    """`fix_key` is the key that tries the first fix."""

    def spell(change: Change) -> str:
        is_offered = fix_key and change == explanation.fixes[0]
        return describe(change, inspection.story, explanation.entry) + (f": press {fix_key}." if is_offered else ".")

    first, *others = explanation.paragraphs(spell)
    verb = verb_for(inspection, generation, is_sent=bool(explanation.is_inserted), is_a_guess=bool(explanation.doubt))
    style = "bold bad" if explanation.not_inserted else STATE_STYLES[explanation.state]
    lines: list[Line] = [[(f"{'Uncertain' if explanation.state == UNCERTAIN else verb}. ", style), (first, "")]]
    lines += [[(paragraph, "warn")] for paragraph in others]
    for hit in explanation.quotable_hits():
        before, words, after = hit.excerpt()
        lines.append([(f"{hit.place}: {before}", "dim"), (words, "mark"), (after, "dim")])
    return lines


def entry_page(view: SnapshotView, row: Row, explanation: Explanation | None, *, can_record: bool) -> list[Line]:
    page: list[Line] = []
    if explanation and view.inspection and view.generation:
        pin = view.pin(row)
        if pin and pin.owner and explanation.state == ACTIVE:
            # One countdown at a time: this view shows the extension's.
            sentences = [each for each in explanation.sentences if each != explanation.countdown]
            explanation = replace(explanation, sentences=[*sentences, "Press r for SillyTavern's own countdown."])
        page += why_lines(explanation, view.inspection, view.generation, "a")
        if row.section == NOT_ON_THE_LIST:
            limits = "lists only the books that had an active entry, as they were then, and one entry for each uid"
            page.append([(f"Auto-Recap {limits}.", "dim")])
        if can_record and (explanation.state == UNCERTAIN or explanation.because or explanation.doubt):
            page.append([("To be sure of new replies, record them: press C.", "key")])
    elif view.source == SCENE:
        page.append([("From a later scan of the whole scene, not from any one prompt.", "dim")])
    elif view.inspection and row.entry is None:
        page.append([("No book has this entry today, so it cannot be replayed.", "warn")])
    content = (row.shown.content, "") if row.shown.content else ("(no content)", "dim")
    place: list[Line] = [[("Place: ", "dim"), (explanation.place, "")]] if explanation and explanation.place else []
    return [*page, *_fields(view, row), *place, [], [content]]


def _fields(view: SnapshotView, row: Row) -> list[Line]:
    shown = row.shown
    facts = [f"{row.id[0]} UID {row.id[1]}", position_label(shown)]
    if row.recorded is not None or shown.position == Position.AT_DEPTH:
        facts.append(f"Depth {shown.depth}")
    facts.append(f"Order {'-' if shown.order is None else shown.order}")
    if shown.position == Position.AT_DEPTH:
        facts.append(f"as {role_label(shown)}")
    if row.recorded is None:
        facts += [
            f"{FIELD_OF[name].label} {value}"
            for name in ("cooldown", "delay", "group")
            if (value := getattr(shown, name))
        ]
    keys: Line = [("Keys: ", "dim"), (keys_in_words(shown), "key")]
    if pin := view.pin(row):
        counted = f" ({pin.owner})" if pin.owner else ""
        keys.append((f"  {PIN} {pin.sentence() + counted if pin.left else f'sticky {pin.total}'}", "pin"))
    return [keys, [(", ".join(facts), "dim")]]

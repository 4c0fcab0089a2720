"""One entry: its fields, why it was in or out, and its content."""

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN, Explanation
from lorebook_tui.analysis.explain.why import explain
from lorebook_tui.analysis.views.prompt import position_label, role_label
from lorebook_tui.analysis.views.snapshot_view import SCENE, Row, SnapshotView
from lorebook_tui.models.entry import Position
from lorebook_tui.ui.look import PIN, Line

NO_BOOKS = (
    "No lorebook was found for this chat. Give SillyTavern's user folder with --data-dir, or a book with --lorebook."
)
STATE_STYLES = {ACTIVE: "bold good", INACTIVE: "bold", UNCERTAIN: "bold warn"}
_VERDICTS = {ACTIVE: "Sent. ", INACTIVE: "Not sent. ", UNCERTAIN: "Uncertain. "}


def explanation_of(view: SnapshotView, row: Row) -> Explanation | None:
    if view.inspection and view.generation and row.entry:
        return explain(view.inspection, view.generation, row.entry)
    return None


def why_lines(explanation: Explanation) -> list[Line]:
    first, *others = explanation.paragraphs()
    lines: list[Line] = [[(_VERDICTS[explanation.state], STATE_STYLES[explanation.state]), (first, "")]]
    lines += [[(paragraph, "warn")] for paragraph in others]
    for hit in explanation.quotable_hits():
        before, words, after = hit.excerpt()
        lines.append([(f"{hit.place}: {before}", "dim"), (words, "mark"), (after, "dim")])
    return lines


def entry_page(view: SnapshotView, row: Row, explanation: Explanation | None) -> list[Line]:
    page = _fields(view, row)
    if explanation:
        page += why_lines(explanation)
    elif view.source == SCENE:
        page.append([("From a later scan of the whole scene, not from any one prompt.", "dim")])
    elif view.inspection and row.entry is None:
        page.append([("No book has this entry today, so it cannot be replayed.", "warn")])
    return [*page, [], [(row.shown.content, "") if row.shown.content else ("(no content)", "dim")]]


def _fields(view: SnapshotView, row: Row) -> list[Line]:
    shown = row.shown
    facts = [f"{row.id[0]} uid {row.id[1]}", position_label(shown), f"depth {shown.depth}"]
    facts.append(f"order {'-' if shown.order is None else shown.order}")
    if shown.position == Position.AT_DEPTH:
        facts.append(f"as {role_label(shown)}")
    keys: Line = [("Keys: ", "dim"), (", ".join(shown.keys) or "(no keys)", "key")]
    if row.entry and row.recorded is None:
        timed = {"cooldown": row.entry.cooldown, "delay": row.entry.delay, "group": row.entry.group}
        facts += [f"{name} {value}" for name, value in timed.items() if value]
        if row.entry.selective:
            logic = {0: "and any of", 1: "and not all of", 2: "and none of", 3: "and all of"}.get(int(row.entry.logic))
            keys += [(f" {logic or 'and'} ", "dim"), (", ".join(row.entry.secondary_keys), "key")]
    if pin := view.pin(row):
        counted = f" ({pin.owner})" if pin.owner else ""
        keys.append((f"  {PIN} {pin.sentence() + counted if pin.left else f'sticky {pin.total}'}", "pin"))
    return [[(", ".join(facts), "dim")], keys]

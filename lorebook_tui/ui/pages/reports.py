"""The pages that open over the inspector: what a replay rests on, the budget, comparisons and patches."""

from collections.abc import Sequence

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.assumptions import assumptions
from lorebook_tui.analysis.views.prompt import budget_account, budget_rows, outline_rows
from lorebook_tui.analysis.views.snapshot_view import SnapshotView, compare_views
from lorebook_tui.analysis.what_if.changes import Change
from lorebook_tui.analysis.what_if.delivery import NEEDS_MORE, Delivery
from lorebook_tui.analysis.what_if.descriptions import describe_all
from lorebook_tui.analysis.what_if.patch import HOW_TO_SWAP, notes_on, steps_of
from lorebook_tui.models.entry import Book
from lorebook_tui.models.javascript import stringify
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line, about, count
from lorebook_tui.output.wording import (
    book_roles,
    moved_entries,
    outline_lines,
    sent_tokens,
    settings_line,
    timers_sentence,
)
from lorebook_tui.replay.engine import is_near_budget
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.truth import MAYBE, NO, YES
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import fit

_OUTCOME_STYLES: dict[int, str] = {YES: "good", MAYBE: "warn", NO: "bad"}


def section(title: str, lines: list[Line], if_empty: str = "None.") -> list[Line]:
    return [[(title, "bold key")], *(lines or [[(if_empty, "dim")]]), []]


def _bullets(texts: list[str] | tuple[str, ...], style: str = "") -> list[Line]:
    return [[("- ", "dim"), (text, style)] for text in texts]


def info_page(live: LiveStory, warnings: list[str]) -> list[Line]:
    story, inspection = live.story, live.inspection
    if story is None:
        return []
    page = section("Warnings", _bullets(warnings, "warn")) if warnings else []
    books = [
        f"{name}: {role}, {count(len(story.books[name].entries), 'entry', 'entries')}"
        for name, role in book_roles(story).items()
    ]
    if not story.own_book:
        page += section("Books", _bullets(books))
    settings = [settings_line(story.setup), f"From {story.settings_path or 'a fresh install'}"]
    if inspection:
        settings.append(f"Tokens: {inspection.replay.counter.description}")
    page += section("Settings", _bullets(settings))
    if inspection and not story.own_book:
        page += section("Saved timers", [[(timers_sentence(inspection.timer_check), "")]])
        page += section("Assumed", _bullets(list(map(str, assumptions(inspection)))))
    return page + section("File", [[(str(live.request.path), "")]])


def prompt_page(inspection: Inspection, generation: Generation, width: int) -> list[Line]:
    """The budget comes first only if it cut something."""
    lines = outline_lines(outline_rows(inspection, generation), width)
    prompt = section(
        "The prompt, in the order that the model read it",
        [[(sent_tokens(inspection, generation), "bold"), (" of lore", "")], *lines],
    )
    budget = _budget_section(inspection, generation)
    return ([*budget, *prompt] if is_near_budget(generation) else [*prompt, *budget])[:-1]


def _budget_section(inspection: Inspection, generation: Generation) -> list[Line]:
    rows = budget_rows(inspection, generation)
    limit, counter = generation.context.settings.token_budget, generation.context.counter
    rule = "There is no budget." if limit is None else f"The running total must stay below {limit:,} tokens."
    table: list[Line] = [[(f"{'pass':>4}  {'entry':<24}{'tokens':>7}{'total':>13}  outcome", "dim")]]
    for row in rows:
        total = "-".join(f"{bound:,}" for bound in dict.fromkeys(row.total)) if row.total else "-"
        figures = f"{row.pass_number:>4}  {fit(row.entry.name, 24)}{row.tokens:>7,}{total:>13}  "
        table.append([(figures, ""), (row.outcome, _OUTCOME_STYLES[row.activated])])
    has_ranges = any(row.total and row.total[0] != row.total[1] for row in rows)
    ranges = " A total is a range where it depends on whether uncertain entries came in." if has_ranges else ""
    counts = f"Each entry's own count is {counter.description}."
    account = budget_account(inspection, generation, rows)
    lines: list[Line] = [[(f"{rule} {counts}{ranges}", "")], *(table if rows else [])]
    return section("The budget, in the order that it took the entries", lines + [[(account, "dim")]] * bool(account))


def compare_page(old: SnapshotView, new: SnapshotView) -> list[Line]:
    comparison = compare_views(old, new)
    edits: list[Line] = []
    for row, fields in comparison.edited:
        edits.append([(row.name, "bold")])
        for name, (before, after) in fields.items():
            edits += [
                [(f"  {name} was: ", "dim"), (stringify(before), "bad")],
                [(f"  {name} is:  ", "dim"), (stringify(after), "good")],
            ]
    can_show_edits = old.stored_on is not None or new.stored_on is not None
    return [
        *section(f"Added ({len(comparison.added)})", [[(f"+ {row.name}", "good")] for row in comparison.added]),
        *section(f"Removed ({len(comparison.removed)})", [[(f"- {row.name}", "bad")] for row in comparison.removed]),
        *section(
            f"Edited ({len(comparison.edited)})", edits, "None." if can_show_edits else "Only snapshots show edits."
        ),
        *section(f"In both ({len(comparison.kept)})", [[(f"= {row.name}", "")] for row in comparison.kept]),
    ]


def effect_page(story: Story, changes: Sequence[Change], effect: Effect, warnings: list[str]) -> list[Line]:
    made = section("Changes", _bullets(describe_all(changes, story), "whatif"))
    if not effect.chats:
        return [[("No chat of a SillyTavern user folder uses this book.", "warn")], [], *made[:-1]]
    replies, tokens = max(effect.replies, 1), (effect.old_tokens.total(), effect.new_tokens.total())
    changed = (
        f"{effect.changed_replies:,} of {effect.replies:,} replies change ({effect.changed_replies / replies:.0%})"
    )
    figures: list[Line] = [[(changed, "bold")], [(f"{'lore of all books':<22}{'before':>12}{'after':>12}", "dim")]]
    for label, (old, new), per, is_exact in (
        ("Tokens a reply", tokens, replies, effect.is_exact),
        ("Tokens in all", tokens, 1, effect.is_exact),
        ("Cache breaks", (effect.old_breaks[EVERY_BOOK], effect.new_breaks[EVERY_BOOK]), 1, True),
    ):
        row = f"{label:<22}{about(old / per, is_exact):>12}{about(new / per, is_exact):>12}"
        figures.append([(row, ""), (f"  {(new - old) / old:+.0%}" if old and old != new else "", "bold")])
    page = section(f"In {count(effect.chats, 'chat')}", figures)
    page += section("Replies, by entry", [[(row, "")] for row in moved_entries(effect)], "No entry comes or goes.")
    page += made + (section("Warnings", _bullets(list(dict.fromkeys(warnings)), "warn")) if warnings else [])
    return page[:-1]


def _to_paste(delivery: Delivery, copied: Line) -> list[Line]:
    how: Line = [*(copied or [("Press y to copy it. ", "bold")]), (delivery.how, "")]
    rest = [[(f"No command can do this: {step}", "warn")] for step in steps_of(delivery.by_hand, {})]
    return section("One command" if delivery.is_for_companion else "A script", [how, *rest])


def take_out_page(delivery: Delivery, books: dict[str, Book], copied: Line) -> list[Line]:
    edits = delivery.edits
    page = [[("Nothing was copied, since no command can do this safely.", "bold warn")], []]
    page = _to_paste(delivery, copied) if delivery.text else page
    steps = [[(f"{number}. {step}", "")] for number, step in enumerate(steps_of(delivery.steps, books), 1)]
    page += section("What will change, in the words of the World Info panel", steps) if steps else []
    if any(edit.entry for edit in edits):
        page += section("Or a patched copy of the book (E)", [[(HOW_TO_SWAP, "dim")]])
    return page + [[(note, "warn")] for note in notes_on(edits)]


def restore_page(delivery: Delivery, copied: Line, changes: list[Line]) -> list[Line]:
    page = _to_paste(delivery, copied) if delivery.text else [[(NEEDS_MORE, "warn")], []]
    page += [[(f"Once it is back: {delivery.about_links}", "warn")], []] if delivery.about_links else []
    page += section(f"{'Or a' if delivery.text else 'A'} copy of this version (E)", [[(HOW_TO_SWAP, "dim")]])
    return page + section("What would change", changes)[:-1]

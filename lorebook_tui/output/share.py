"""A short report to paste into a public chat. It is built from fields, never from sentences, which quote the chat."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lorebook_tui.analysis.explain.explanation import UNCERTAIN, Explanation
from lorebook_tui.analysis.what_if.descriptions import describe
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.javascript import utf16
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count, one_line, quoted
from lorebook_tui.output.personal_names import PersonalNames
from lorebook_tui.output.wording import keys_in_words, settings_line, step_figures, unusual_fields
from lorebook_tui.replay.reasons import REASONS

if TYPE_CHECKING:
    from lorebook_tui.analysis.advice.plan import Plan

_LONGEST = 2000
_FENCE = "```"


def _block(lines: Iterable[str], story: Story, personas: Iterable[str] = ()) -> str:
    """Names are hidden before a line is cut. Of one that was cut in a step's title, the start is hidden."""
    names, text = PersonalNames.of_personas(story, personas), ""
    for line in lines:
        line = one_line(names.hidden_in(line), 240).replace("`", "'")
        # Discord counts an emoji as two.
        if len(utf16(text + line)) // 2 > _LONGEST - 30:
            text += "(and more)\n"
            break
        text += line + "\n"
    return f"{_FENCE}\n{text}{_FENCE}\n"


def share_why(story: Story, turn: Turn, why: Explanation) -> str:
    entry, setup = why.entry, next((scan.setup for scan in story.scans if scan.turn == turn), story.setup)
    reason = REASONS[why.reason]
    lines = [
        f"{one_line(PersonalNames.of_personas(story).hidden_in(entry.name), 80)} at reply #{turn.message}: {why.state} "
        f"({reason.uncertainty if why.state == UNCERTAIN else reason.label}), {why.basis}",
        f"Keys: {keys_in_words(entry)}",
        f"Entry: {', '.join(unusual_fields(entry))}",
        f"Settings: {settings_line(setup)}",
    ]
    for hit in why.hits[:3]:
        where = f" in {hit.place}" if hit.part else ""
        lines.append(f"Matched: {quoted(hit.key)}{where}{', inside a longer word' if hit.inside else ''}")
    lines += [f"Near miss: {quoted(miss.hit.key)} in {miss.hit.place}" for miss in why.near_misses[:3] if miss.hit]
    if why.not_inserted:
        lines.append(f"Active, but not sent: {why.not_inserted.label}")
    return _block([*lines, *(f"Fix: {describe(fix, story, entry)}" for fix in why.fixes[:3])], story)


def share_plan(story: Story, plan: "Plan") -> str:
    effect = plan.promise
    lines = [
        f"Plan for a book of {count(len(story.books[plan.book].entries), 'entry', 'entries')}, over "
        f"{count(effect.replies, 'reply', 'replies')}",
        f"Settings: {settings_line(story.setup)}",
        f"Ticked together: {effect.headline()}",
    ]
    steps = (
        f"[{'x' if plan.is_ticked(step) else ' '}] {step.title} ({step_figures(step, plan.book) or step.kind})"
        for step in plan.steps
    )
    return _block([*lines, *steps], story, plan.personas)

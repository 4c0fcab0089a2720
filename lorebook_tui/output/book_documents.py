"""The JSON of the commands that work on a book. Its fields are a contract: see docs/commands.md."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.across.prompt_cache import EVERY_BOOK
from lorebook_tui.analysis.across.usage import (
    BY,
    CACHE_BREAKS,
    HIT,
    INSIDE,
    PULLS_IN,
    REPLIES,
    UNCERTAIN_REPLIES,
    Usage,
)
from lorebook_tui.analysis.advice.suggest import Advice
from lorebook_tui.analysis.expectations import Outcome
from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.what_if.assignments import assignments_of
from lorebook_tui.analysis.what_if.difference import BookDifference
from lorebook_tui.models.entry import Entry, EntryId
from lorebook_tui.output.documents import Document
from lorebook_tui.output.json_output import FORMAT
from lorebook_tui.output.wording import breaks_in
from lorebook_tui.replay.reasons import HOW_IN

if TYPE_CHECKING:
    from lorebook_tui.analysis.advice.plan import Plan


def _named(entry: EntryId) -> Document:
    return {"world": entry.book, "uid": entry.uid}


def usage_document(usage: Usage, entries: Collection[Entry]) -> Document:
    def of_entry(entry: Entry) -> Document:
        figures = usage.of(entry.id)
        keys = sorted(dict.fromkeys(entry.keys), key=lambda key: -figures[HIT, key])
        return {
            "world": entry.book,
            "uid": entry.uid,
            "name": entry.name,
            "replies": figures[REPLIES],
            "uncertain": figures[UNCERTAIN_REPLIES],
            "tokens": usage.tokens[entry.id],
            "caused_tokens": usage.caused[entry.id],
            "by": {reason: figures[BY, reason] for reason in HOW_IN},
            "keys": [
                {"key": key, "replies": figures[HIT, key], "inside": dict(usage.detail(entry.id, INSIDE, key))}
                for key in keys
            ],
            "pulls_in": [_named(other) | {"replies": times} for other, times in usage.detail(entry.id, PULLS_IN)],
            "cache_breaks": figures[CACHE_BREAKS],
        }

    return {
        "format": FORMAT,
        "chats": usage.chats,
        "replies": usage.replies,
        "tokens": sum(usage.tokens[entry.id] for entry in entries),
        "tokens_exact": usage.is_exact,
        "cache_breaks": breaks_in(usage, entries),
        "cache_breaks_of_all_books": usage.cache_breaks[EVERY_BOOK],
        "history_tokens_per_break": usage.history_resent // max(usage.cache_breaks[EVERY_BOOK], 1),
        "books": [
            {
                "world": book.name,
                "replies": book.replies,
                "tokens": book.tokens,
                "tokens_per_reply": book.tokens_a_reply,
                "cache_breaks": book.cache_breaks,
            }
            for book in usage.by_book(entries)
        ],
        "entries": list(map(of_entry, usage.costliest_first(entries))),
    }


def compare_document(book: str, difference: BookDifference, effect: Effect) -> Document:
    return {
        "format": FORMAT,
        "added": [entry.uid for entry in difference.added],
        "removed": [entry.uid for entry in difference.removed],
        "fields": [
            {"uid": each.entry.uid, "field": each.name, "old": each.old, "new": each.new} for each in difference.fields
        ],
        "chats": effect.chats,
        "replies": effect.replies,
        "changed_replies": effect.changed_replies,
        "tokens": {"old": effect.old_tokens[book], "new": effect.new_tokens[book]},
        "tokens_of_all_books": {"old": effect.old_tokens.total(), "new": effect.new_tokens.total()},
        "tokens_exact": effect.is_exact,
        "cache_breaks": {"old": effect.old_breaks[book], "new": effect.new_breaks[book]},
        "cache_breaks_of_all_books": {"old": effect.old_breaks[EVERY_BOOK], "new": effect.new_breaks[EVERY_BOOK]},
        "entries": [
            _named(entry) | {"gained": effect.gained[entry], "lost": effect.lost[entry]} for entry in effect.moved
        ],
    }


def suggest_document(advice: Advice) -> Document:
    return {
        "format": FORMAT,
        "suggestions": [
            {"set": list(map(str, each.changes)), "text": each.text, "changed_replies": each.effect.changed_replies}
            for each in advice.suggestions
        ],
        "text": advice.obstacle,
    }


def _figures_of(effect: Effect) -> Document:
    return {"gained": effect.gained.total(), "lost": effect.lost.total(), "tokens": effect.added_tokens}


def tune_document(plan: "Plan") -> Document:
    effect = plan.effect or Effect()
    return {
        "format": FORMAT,
        "chats": effect.chats,
        "replies": effect.replies,
        "steps": [
            {
                "kind": step.kind,
                "world": plan.book,
                "uid": step.entry and step.entry.uid,
                "recommended": step.is_recommended,
                "set": assignments_of(step.changes, plan.story),
                "quotes": list(map(str, step.quotes)),
                "longer_words": [each._asdict() for each in step.exclusion.words] if step.exclusion else [],
                "text": f"{step.title}. {step.evidence}",
                **_figures_of(step.effect or Effect()),
                **({"once_cured": _figures_of(step.once_cured)} if step.once_cured else {}),
            }
            for step in plan.steps
        ],
        "names": [name._asdict() for name in plan.names],
        "before": {"tokens": effect.old_tokens[plan.book], "cache_breaks": effect.old_breaks[plan.book]},
        "after": {"tokens": effect.new_tokens[plan.book], "cache_breaks": effect.new_breaks[plan.book]},
        "lead": plan.lead,
        "limits": plan.limits,
    }


def expectations_document(outcomes: Sequence[Outcome]) -> Document:
    def failure(expected: str, why: Explanation, after: int | None) -> Document:
        found = {"expected": expected, "state": why.state, "reason": why.reason, "text": why.text}
        return _named(why.entry.id) | found | ({"after": after} if after else {})

    cases = [
        {
            "name": outcome.name,
            "passed": not outcome.failures,
            "failures": [failure(*each) for each in outcome.failures],
        }
        for outcome in outcomes
    ]
    return {"format": FORMAT, "cases": cases}

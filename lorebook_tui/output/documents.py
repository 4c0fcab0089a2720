"""The commands' JSON. Its fields are a contract: add to them, never change them. See docs/commands.md."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lorebook_tui.analysis.book_cost import Costs
from lorebook_tui.analysis.explain.explanation import Explanation
from lorebook_tui.analysis.findings.finding import NOT_CHECKED, Finding
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.assumptions import assumptions
from lorebook_tui.analysis.views.auto_recap import countdown_json
from lorebook_tui.analysis.views.steps import SILLYTAVERN, rules_called
from lorebook_tui.analysis.views.timeline import life_of
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry, Uid
from lorebook_tui.models.insertion import Insertion
from lorebook_tui.output.json_output import FORMAT
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.outline import Outline

if TYPE_CHECKING:
    from lorebook_tui.analysis.findings.downloads import BookVerdict

Document = dict[str, Any]


class _Mentions(dict[tuple[Any, ...], Document]):
    """A long chat repeats the same few objects many thousands of times, so each is made once.

    The key is an entry and its reason; for an uncertain one also the best guess, and whether one roll decides.
    """

    def __missing__(self, key: tuple[Any, ...]) -> Document:
        entry, reason, *guess = key
        self[key] = {"world": entry.book, "uid": entry.uid, "reason": reason}
        if guess:
            self[key] |= {"likely": guess[0], "chance": entry.chance if guess[1] else None}
        else:
            self[key]["inserted"] = True
        return self[key]


def arrival_of(outline: Outline, entry: Entry) -> Document:
    """Whether an entry reached the model, and the doubt if that is a guess."""
    doubt = {"doubt": outline.doubts[entry]} if entry in outline.doubts else {}
    return {"inserted": entry not in outline.dropped, **doubt}


def _with_arrivals(mentions: list[Document], entries: Iterable[Entry], outline: Outline) -> list[Document]:
    if not (outline.dropped or outline.doubts):
        return mentions
    return [
        mention | arrival_of(outline, entry) if entry in outline.dropped or entry in outline.doubts else mention
        for mention, entry in zip(mentions, entries, strict=True)
    ]


@lru_cache(maxsize=4096)
def _in_the_prompt(book: str, uid: Uid, place: str, doubt: str) -> Document:
    """Most entries stand in the same place at every reply, so each such object is made once."""
    return {"world": book, "uid": uid, "place": place} | ({"doubt": doubt} if doubt else {})


def _prompt_of(inspection: Inspection, generation: Generation) -> Document:
    outline = inspection.outline(generation)
    prompt = [
        _in_the_prompt(entry.book, entry.uid, outline.place_of(entry), outline.doubt_about(entry))
        for entry in outline.in_order(inspection.probably_sent(generation))
    ]
    return {"prompt": prompt} | ({"oldest_message": outline.oldest_message} if outline.is_oldest_sure else {})


def _uncertain(inspection: Inspection, generation: Generation, mentions: _Mentions) -> list[Document]:
    return [
        mentions[entry, doubt, inspection.guesses.is_likely(generation, entry), entry in generation.plain_rolls]
        for entry, doubt in generation.uncertain.items()
    ]


def replay_document(
    inspection: Inspection, rules_name: str = "sillytavern", only: Entry | None = None, *, with_prompt: bool = False
) -> Document:
    mentions = _Mentions()

    generations, bases = [], inspection.bases
    for generation in inspection.generations:
        outline = inspection.outline(generation)
        active = list(map(mentions.__getitem__, generation.active.items()))
        uncertain = _uncertain(inspection, generation, mentions) if generation.uncertain else []
        described: Document = {
            "message": generation.turn.message,
            "swipe": generation.turn.swipe,
            "active": _with_arrivals(active, generation.active, outline),
            "uncertain": _with_arrivals(uncertain, generation.uncertain, outline),
            "trackers": [tracker.source for tracker in generation.insertions],
            "basis": bases.of(generation),
            "because": bases.because(generation),
        }
        if generation.record and generation.record.continued:
            described["continued"] = [
                [{"world": book, "uid": uid} for book, uid in sent] for sent in generation.record.continued
            ]
        generations.append(described | _prompt_of(inspection, generation) if with_prompt else described)
    if only or rules_name != "sillytavern":
        _retell(generations, inspection, rules_name, only)
    story = inspection.story
    return {
        "format": FORMAT,
        "messages": len(story.chat.messages) - story.chat.awaits_reply,
        "rules": rules_name,
        "when": "now" if story.is_now else "then",
        "saved_timers": inspection.timer_check.verdict,
        "books": [
            {"name": book.name, "entries": len(book.entries), "stand_in": book.stand_in}
            for book in story.books.values()
        ],
        "assumptions": list(map(str, assumptions(inspection))),
        "not_modelled": story.not_modelled,
        "marks": [{"message": at.message, "swipe": at.swipe, "changes": new} for at, new in inspection.marks.items()],
        "generations": generations,
    }


def _retell(generations: list[Document], inspection: Inspection, rules_name: str, only: Entry | None) -> None:
    """Rewrites the generations as other rules tell them, or for one entry alone."""
    rules = rules_called(rules_name)
    if rules != SILLYTAVERN:
        names = {entry: {"world": entry.book, "uid": entry.uid} for entry in inspection.story.entries.values()}
        for described, generation in zip(generations, inspection.generations, strict=True):
            described |= countdown_json(inspection, generation, names)
    if only:
        for described, (cell, _) in zip(generations, life_of(inspection, rules, only, with_detail=False), strict=True):
            described["state"] = cell.state
            for name in described.keys() & {"active", "uncertain", "inactive", "prompt"}:
                described[name] = [
                    item for item in described[name] if (item["world"], item["uid"]) == (only.book, only.uid)
                ]


def why_document(turn: Turn, explanation: Explanation) -> Document:
    return {
        "format": FORMAT,
        "world": explanation.entry.book,
        "uid": explanation.entry.uid,
        "message": turn.message,
        "swipe": turn.swipe,
        "state": explanation.state,
        "reason": explanation.reason,
        "text": explanation.text,
        "basis": explanation.basis,
        "because": explanation.because,
        "matches": [
            {
                "key": hit.key,
                "words": hit.words,
                "where": hit.place,
                "message": hit.part and hit.part.message,
                "inside": hit.inside,
            }
            for hit in explanation.hits
        ],
        "near_misses": [{"text": miss.text, "set": miss.fix and str(miss.fix)} for miss in explanation.near_misses],
        "quirk": explanation.quirk,
        "inserted": explanation.is_inserted,
        **({"doubt": explanation.doubt} if explanation.doubt else {}),
        "place": explanation.place,
        "likely": explanation.likely,
        "chance": explanation.chance,
    }


def _cost_document(costs: Costs) -> Document:
    named = {"every_reply": costs.every_reply, "first_reply": costs.first_reply, "costliest_key": costs.costliest_key}
    return {
        name: ({"key": cost.said} if cost.said else {}) | {"entries": len(cost.entries), "tokens": cost.tokens}
        for name, cost in named.items()
        if cost
    }


def check_document(findings: Sequence[Finding], costs: Costs | None) -> Document:
    return {
        "format": FORMAT,
        "findings": [
            {
                "code": finding.code,
                "severity": "problem" if finding.is_problem else "note",
                "world": finding.world,
                "uid": finding.entry and finding.entry.uid,
                "messages": finding.messages,
                "text": finding.text,
                "set": str(finding.changes[0]) if finding.changes else None,
                "also_set": [text for change in finding.changes[1:] for text in change.stackable],
                "chats": [chat.stem for chat in finding.chats],
            }
            for finding in findings
            if finding.code != NOT_CHECKED
        ],
        "limits": [each.text for each in findings if each.code == NOT_CHECKED],
        **({"cost": _cost_document(costs), "tokens_exact": costs.is_exact} if costs else {}),
    }


def verdicts_document(verdicts: Sequence["BookVerdict"], folder: Path) -> Document:
    files: list[Document] = []
    findings: list[Document] = []
    for verdict in verdicts:
        file, own = verdict.path.relative_to(folder).as_posix(), check_document(verdict.findings, verdict.costs)
        findings += [each | {"file": file} for each in own["findings"]]
        figures: Document = {name: own[name] for name in ("cost", "tokens_exact", "limits") if name in own}
        problems = sum(each.is_problem for each in verdict.findings)
        about_it: Document = {"entries": verdict.entries, "problems": problems, **figures}
        files.append({"file": file, **about_it} if verdict.costs else {"file": file, "error": verdict.refusal})
    return {"format": FORMAT, "findings": findings, "files": files}


def trackers_document(turn: Turn, injections: Sequence[Insertion]) -> Document:
    return {
        "format": FORMAT,
        "message": turn.message,
        "swipe": turn.swipe,
        "trackers": [
            {"source": item.source, "text": item.text, "module": item.module, "role": item.role, "merged": item.merged}
            for item in injections
        ],
    }

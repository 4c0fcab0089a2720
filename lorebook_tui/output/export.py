"""One snapshot as a JSON document."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN
from lorebook_tui.analysis.explain.why import verdict
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.selection import message_number, require_turn, turn_for
from lorebook_tui.analysis.views.snapshot_view import (
    SCENE,
    SnapshotView,
    default_source,
    recorded_view,
    replayed_view,
    scene_view,
)
from lorebook_tui.loading.guard import write_users_file
from lorebook_tui.loading.opening import Opened
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.planned_scan import PlannedScan
from lorebook_tui.models.snapshot import ACTIVE_LIST, INACTIVE_LIST, SNAPSHOT_FIELDS, Recorded
from lorebook_tui.models.story import Story
from lorebook_tui.output import json_output
from lorebook_tui.output.documents import arrival_of
from lorebook_tui.output.personal_names import PersonalNames
from lorebook_tui.replay.answers.basis import RECORDED, REPLAYED

_LISTS = {ACTIVE: ACTIVE_LIST, INACTIVE: INACTIVE_LIST, UNCERTAIN: "uncertainLorebookEntries"}
_STRATEGIES = ("constant", "vectorized", "normal")


def choose_view(
    story: Story, message: int, swipe: int | None, source: str | None, inspect: Callable[..., Inspection]
) -> SnapshotView:
    """The snapshot that the command line asks for. `inspect` is called only if a replay is needed."""
    chat = story.chat
    number = message_number(chat, message)
    scene = chat.messages[number].scene
    if source == SCENE or (source != REPLAYED and scene and scene.scan and turn_for(chat, number) is None):
        if scene is None or scene.scan is None:
            raise InputError(f"message #{number} is not a scene break with a snapshot")
        return scene_view(story, scene.scan)
    turn = require_turn(chat, number, swipe)
    has_record = any(scan.turn == turn and scan.evidence and scan.evidence.record for scan in story.scans)
    if source == REPLAYED and has_record:
        return replayed_view(inspect(story=_without_record(story, turn)), turn)
    if (source or default_source(chat, turn)) == REPLAYED or (has_record and turn not in chat.snapshots):
        return replayed_view(inspect(), turn)
    if turn not in chat.snapshots:
        nearest = min(chat.snapshots, key=lambda other: abs(other.message - turn.message), default=None)
        advice = f"the nearest that has is {chat.label(nearest)}" if nearest else "use --source replayed"
        raise InputError(f"{chat.label(turn)} has no recorded snapshot; {advice}")
    return recorded_view(story, turn, None)


def _without_record(story: Story, turn: Turn) -> Story:
    def bare(scan: PlannedScan) -> PlannedScan:
        return (
            scan._replace(evidence=scan.evidence._replace(record=None)) if scan.turn == turn and scan.evidence else scan
        )

    return story.with_scans(bare, story.setup)


def export_document(story: Story, view: SnapshotView, *, with_text: bool = True) -> dict[str, Any]:
    sections = (ACTIVE, INACTIVE, UNCERTAIN) if view.source == REPLAYED else (ACTIVE, INACTIVE)
    document: dict[str, Any] = {
        "format": json_output.FORMAT,
        "message": view.turn.message,
        "swipe": view.turn.swipe,
        "source": REPLAYED if view.source == REPLAYED else RECORDED,
        "stored_on": view.stored_on,
        **{_LISTS[section]: [row.fields for row in view.rows_in(section)] for section in sections},
    }
    document |= {"basis": RECORDED, "because": []}
    if view.source == REPLAYED and view.inspection and view.generation:
        bases = view.inspection.bases
        document |= {"basis": bases.of(view.generation), "because": bases.because(view.generation)}
        if view.generation.record:
            document |= {"source": RECORDED, "stored_on": view.turn.message}
    if absent := [_LISTS[section] for section in sections if section not in view.sections]:
        document["not_recorded"] = absent
    if view.source == SCENE:
        document["scene_scan"] = True
    if view.source == REPLAYED and view.inspection and view.generation:
        rows = [row.entry for section in sections for row in view.rows_in(section) if row.entry]
        verdicts = ((entry, *verdict(view.inspection, view.generation, entry)) for entry in rows)
        outline = view.inspection.outline(view.generation)
        document["reasons"] = [
            {"world": entry.book, "uid": entry.uid, "state": state, "reason": reason}
            | ({"likely": view.inspection.guesses.is_likely(view.generation, entry)} if state == UNCERTAIN else {})
            | (arrival_of(outline, entry) if state == ACTIVE or entry in outline.added else {})
            for entry, state, reason in verdicts
        ]
        document["saved_timers"] = view.inspection.timer_check.verdict
        document["stand_in_books"] = [book.name for book in story.books.values() if book.stand_in]
        document["changes"] = list(view.inspection.story.alterations)
    return document if with_text else _without_text(document, story)


def _without_text(document: dict[str, Any], story: Story) -> dict[str, Any]:
    speakers = {message.name for message in story.chat.messages} | {story.setup.persona.name, story.title}
    names = PersonalNames.of_personas(story, speakers)
    aliases: dict[str, str] = {}

    def book(name: Any) -> str:
        """A book keeps its name, which identifies its entries, unless that gives a speaker away."""
        text = str(name)
        if (
            text.startswith("z-AutoLB")
            or names.are_in(text)
            or any(own and own.casefold() in text.casefold() for own in speakers)
        ):
            return aliases.setdefault(text.removesuffix(".json"), f"Book {len(aliases) + 1}")
        return text

    def entry(fields: Recorded) -> Recorded:
        kept = {
            name: value
            for name, value in fields.items()
            if name in SNAPSHOT_FIELDS and name not in ("comment", "key", "content")
            if not isinstance(value, str | list | dict) or name == "uid" or value in _STRATEGIES
        }
        return {**kept, "world": book(fields.get("world", ""))}

    bare = {**document, "no_text": True, "because": ["(left out)" for _ in document["because"]]}
    for name in _LISTS.values():
        if name in document:
            bare[name] = list(map(entry, document[name]))
    if "reasons" in document:
        bare["reasons"] = [{**reason, "world": book(reason["world"])} for reason in document["reasons"]]
        bare["stand_in_books"] = list(map(book, document["stand_in_books"]))
        bare["changes"] = ["(left out)" for _ in document["changes"]]
    return bare


def write_export(document: dict[str, Any], name: str, opened: Opened, *, force: bool = False) -> Path:
    return write_users_file(
        name, json_output.encode(document, indent=True, ascii_only=False), opened.install, force=force
    )

"""The lines above the inspector and above its entry panel."""

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.assumptions import assumptions
from lorebook_tui.analysis.views.snapshot_view import RECORDED, SCENE, SnapshotView
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import count
from lorebook_tui.output.wording import settings_line, timers_headline
from lorebook_tui.replay.timers.saved import DIFFER, MATCH
from lorebook_tui.ui.live_chat import LiveChat
from lorebook_tui.ui.look import Line, clip, first_that_fit, width_of
from lorebook_tui.ui.place import Place


def status_line(live: LiveChat, width: int) -> Line:
    """Whatever the user must not miss just now; empty if there is nothing."""
    if live.notice:
        return [(clip(f"Showing the last good view. {live.notice}. F5 reloads anyway.", width), "bold warn")]
    if live.progress:
        return [(f"{live.progress}  ", "bold key"), ("Esc cancels", "dim")]
    if live.was_cancelled:
        return [("Cancelled; not following the files. F5 starts again.", "bold warn")]
    inspection = live.inspection
    if inspection and inspection.effect:
        head: Line = [(" WHAT IF ", "whatif mark")]
        what = str(inspection.changes[0]) if len(inspection.changes) == 1 else count(len(inspection.changes), "change")
        summary = inspection.effect.summary(inspection.changes)
        what = clip(what, max(26, width - 12 - len(summary)))
        text = clip(f" {what}: {summary}", width - width_of(head))
        return first_that_fit([[*head, (text, "whatif")], [("u undoes", "dim")]], width)
    return []


def chat_header(live: LiveChat, width: int) -> list[Line]:
    story, inspection = live.story, live.inspection
    if story is None:
        return [[(clip(live.request.path.name, width), "bold")], status_line(live, width)]
    sizes = f"{count(len(story.books), 'book')}, {count(len(story.entries), 'entry', 'entries')}"
    parts: list[Line] = [[(clip(story.title, 20), "bold")], [(sizes, "")]]
    if story.warnings:
        parts.append([(f"{count(len(story.warnings), 'warning')} (i)", "bold warn")])
    if inspection:
        check = inspection.timer_check
        style = "bold bad" if check.verdict == DIFFER else "good" if check.verdict == MATCH and check.saved else "dim"
        parts.append([(timers_headline(check), style)])
    names = clip(", ".join(story.books), 48)
    with_names = [parts[0], [(f"{sizes}: {names}" if names else sizes, "")], *parts[2:]]
    if width_of(first_that_fit(with_names, 10**6)) <= width:
        parts = with_names
    top = first_that_fit([*parts, [(clip(story.chat.path.stem, 44), "dim")]], width)
    return [top, status_line(live, width) or _settings(live, story, inspection, width)]


def _settings(live: LiveChat, story: Story, inspection: Inspection | None, width: int) -> Line:
    line: Line = []
    if story.chat.has_states:
        line += [(f"{change.name} set to {change.value} (z) · ", "whatif") for change in live.remembered]
    if story.has_stand_ins:
        line.append(("books from snapshots · ", "warn"))
    assumed = f" · {count(len(assumptions(inspection)), 'assumption')} (i)" if inspection else ""
    settings = settings_line(story) if story.settings_path else f"default settings: {settings_line(story)}"
    return [*line, (clip(settings, width - width_of(line) - len(assumed)) + assumed, "dim")]


def panel_header(view: SnapshotView | None, place: Place, live: LiveChat, width: int) -> list[Line]:
    story, inspection = live.story, live.inspection
    if view is None or story is None:
        return []
    if view.source == SCENE:
        parts: list[Line] = [[("scan of the scene", "bold key")], [("not what a prompt held", "dim")]]
    else:
        chat, turn = story.chat, view.turn
        parts = [[(view.source, "bold key"), (f" on #{view.stored_on}" if view.source == RECORDED else "", "")]]
        if turn.message != place.message or len(chat.messages[turn.message].swipes) > 1:
            parts.append([(f"for {chat.label(turn)}", "")])
        if turn in chat.recorded and view.generation:
            parts.append([(f"r shows {'replayed' if view.source == RECORDED else 'recorded'}", "dim")])
        elif view.source != RECORDED:
            parts.append([("nothing recorded", "dim")])
    if inspection is None:
        return [first_that_fit(parts, width), [("Tokens: counting…", "dim")]]
    active, inactive, unsure = (view.tokens(section, inspection) for section in (ACTIVE, INACTIVE, UNCERTAIN))
    about = "" if view.counter(inspection).is_exact else "~"
    figures = {"active": active, **({"uncertain": unsure} if unsure else {}), "inactive": inactive}
    figures["total"] = sum(figures.values())
    spelled = [f"{name} {about}{number:,}" for name, number in figures.items()]
    options = ["Tokens: " + " · ".join(spelled), "Tokens: " + " ".join(spelled), " ".join(spelled)]
    options.append(" ".join(figure for figure in spelled if not figure.startswith("uncertain")))
    return [first_that_fit(parts, width), [(next((text for text in options if len(text) <= width), options[-1]), "")]]

"""The lines above the inspector and above its entry panel."""

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.views.assumptions import assumptions
from lorebook_tui.analysis.views.snapshot_view import SCENE, SnapshotView
from lorebook_tui.analysis.what_if.descriptions import describe_all
from lorebook_tui.loading.install.install import OFFER
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import Line, about, count, listed
from lorebook_tui.output.wording import sent_tokens, settings_line, timers_headline
from lorebook_tui.replay.answers.basis import RECORDED, REPLAYED
from lorebook_tui.replay.timers.saved import DIFFER
from lorebook_tui.ui.live_story import LiveStory
from lorebook_tui.ui.look import clip, first_that_fit, width_of
from lorebook_tui.ui.place import Place


def trouble_line(live: LiveStory, width: int) -> Line:
    """Whatever the user must not miss just now; empty if there is nothing."""
    if OFFER in live.notice:
        return [(clip("Last good view: a book is gone or damaged. V restores it, and F5 reloads.", width), "bold warn")]
    if live.notice:
        return [(f"Last good view: {clip(live.notice, width - 29)}. F5 reloads.", "bold warn")]
    if live.progress:
        return [(f"{live.progress}  ", "bold key"), ("Esc cancels", "dim")]
    return [("Cancelled; not following the files. F5 starts again.", "bold warn")] if live.was_cancelled else []


def what_if_line(live: LiveStory, effect: Effect, width: int, where: str = "") -> Line:
    head: Line = [(" WHAT IF ", "whatif mark")]
    changes = describe_all(live.changes, live.opened.story) if live.opened else []
    what, room = changes[0] if len(changes) == 1 else count(len(changes), "change"), width - width_of(head) - 4
    figures = ", ".join(effect.figures_within(room - len(what))) or "no reply changes"
    # A figure that counts replies must say of which chats.
    result = where + figures if len(what + where + figures) <= room or figures[0].isdigit() else figures
    result = result if effect.chats else "no chats yet; press x to rehearse one"
    if len(what + result) > room:
        what = what.partition(": ")[2] or what
    return [*head, (clip(f" {clip(what, max(12, room - len(result)))} → {result}", room + 4), "whatif")]


def applied_line(live: LiveStory, width: int) -> Line:
    """What has arrived in SillyTavern. It is empty if nothing has, or if the user has moved on to other what-ifs."""
    arrival = live.arrival
    if arrival and arrival.waiting:
        return [(" Partly ", "warn mark"), (clip(f" {arrival.sentence} y copies the rest.", width - 8), "warn")]
    if arrival is None or live.changes:
        return []
    return [(" Applied ", "good mark"), (clip(f" {arrival.sentence} u offers the way back.", width - 9), "good")]


def status_line(live: LiveStory, width: int) -> Line:
    inspection = live.inspection
    arrived = applied_line(live, width) if live.changes or not (inspection and inspection.effect) else []
    if (trouble := trouble_line(live, width)) or arrived or not (inspection and inspection.effect):
        return trouble or arrived
    if inspection.changes:
        return what_if_line(live, inspection.effect, width)
    differing = count(inspection.effect.changed_replies, "reply differs", "replies differ")
    text = f" With today's files, {differing}. v shows what was sent."
    return [(" NOW ", "key mark"), (clip(text, width - 5), "key")]


def chat_header(live: LiveStory, width: int) -> list[Line]:
    story, inspection = live.story, live.inspection
    if story is None:
        return [[(clip(live.request.path.name, width), "bold")], status_line(live, width)]
    sizes = f"{count(len(story.books), 'book')}, {count(len(story.entries), 'entry', 'entries')}"
    parts: list[Line] = [[(clip(story.title, 20), "bold")], [(sizes, "")]]
    if any(name not in story.books for name in story.setup.book_names):
        parts.append([("a book is missing (+)", "bold bad")])
    if live.warnings:
        parts.append([(f"{count(len(live.warnings), 'warning')} (i)", "bold warn")])
    if story.not_modelled:
        parts.append([(f"not modelled: {clip(listed(story.not_modelled), 24)}", "bold warn")])
    if inspection and (headline := timers_headline(inspection.timer_check)):
        parts.append([(headline, "bold bad" if inspection.timer_check.verdict == DIFFER else "good")])
    names = clip(", ".join(story.books), 48)
    with_names = [parts[0], [(f"{sizes}: {names}" if names else sizes, "")], *parts[2:]]
    if width_of(first_that_fit(with_names, 10**6)) <= width:
        parts = with_names
    top = first_that_fit([*parts, [(clip(story.chat.path.stem, 44), "dim")]], width)
    return [top, status_line(live, width) or _settings(live, story, inspection, width)]


def _settings(live: LiveStory, story: Story, inspection: Inspection | None, width: int) -> Line:
    line: Line = []
    if story.chat.has_states:
        line += [(f"{change.name} set to {change.value} (z) · ", "whatif") for change in live.remembered]
    if inspection and (sentence := inspection.bases.about_the_books):
        if inspection.has_older_books:
            sentence += " v shows now."
        return [*line, (clip(sentence, width - width_of(line)), "warn")]
    if inspection and inspection.has_older_books:
        line.append(("book edited since: v shows now · ", "key"))
    if story.has_stand_ins:
        line.append(("books from snapshots · ", "warn"))
    assumed = f" · {count(len(assumptions(inspection)), 'assumption')} (i)" if inspection else ""
    settings = settings_line(story.setup) if story.settings_path else f"default settings: {settings_line(story.setup)}"
    return [*line, (clip(settings, width - width_of(line) - len(assumed)) + assumed, "dim")]


def panel_header(view: SnapshotView | None, place: Place, live: LiveStory, width: int) -> Line:
    story = live.story
    if view is None or story is None:
        return []
    if view.source == SCENE:
        parts: list[Line] = [[("scan of the scene", "bold key")], [("not what a prompt held", "dim")]]
    else:
        chat, turn = story.chat, view.turn
        parts = [[(view.title, "bold key"), (f" on #{view.stored_on}" if view.source == RECORDED else "", "")]]
        if view.source == REPLAYED and view.inspection and view.generation:
            sent = sent_tokens(view.inspection, view.generation)
            parts = [[(sent if len(sent) <= width else clip(sent.removesuffix(" tokens"), width), "bold")]]

        if turn.message != place.message or len(chat.messages[turn.message].swipes) > 1:
            parts.append([(f"for {chat.label(turn)}", "")])
        if turn in chat.snapshots and view.generation:
            other = "what was sent" if view.source == RECORDED else "Auto-Recap"
            parts.append([(f"r shows {other}", "dim")])
        elif view.source != RECORDED and chat.snapshots:
            parts.append([("no list of Auto-Recap's", "dim")])
    return first_that_fit(parts, width)


def token_totals(view: SnapshotView | None, live: LiveStory, width: int) -> str:
    inspection = live.inspection
    if view is None or inspection is None:
        return "Tokens: counting…" if view else ""
    active, inactive, unsure = (view.tokens(section, inspection) for section in (ACTIVE, INACTIVE, UNCERTAIN))
    figures = {"active": active, **({"uncertain": unsure} if unsure else {}), "inactive": inactive}
    figures["total"] = sum(figures.values())
    spelled = [f"{name} {about(number, view.counter(inspection).is_exact)}" for name, number in figures.items()]
    options = ["Tokens: " + " · ".join(spelled), "Tokens: " + " ".join(spelled), " ".join(spelled)]
    options.append(" ".join(figure for figure in spelled if not figure.startswith("uncertain")))
    return next((text for text in options if len(text) <= width), options[-1])

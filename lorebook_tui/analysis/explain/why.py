"""Why an entry was in or out of a generation, from the engine's own decisions."""

from lorebook_tui.analysis.explain.auto_recap import hold_against_the_snapshot
from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, UNCERTAIN, Case, Explanation
from lorebook_tui.analysis.explain.ignored import about_an_ignored_filter, about_ignored_settings
from lorebook_tui.analysis.explain.pitfalls import about_scripts, cure_for_a_cut, outlet_trouble, rolls_after_its_group
from lorebook_tui.analysis.explain.timer_status import pin_of
from lorebook_tui.analysis.explain.unscanned import LOOK_BEYOND
from lorebook_tui.analysis.explain.why_in import deciding_hit, explain_active, explain_uncertain
from lorebook_tui.analysis.explain.why_out import explain_inactive
from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.marks import setup_differences
from lorebook_tui.loading.extensions.registry import remarks_on, what_it_can_do
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.story import Story
from lorebook_tui.models.text import listed, one_line, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.prompt.outline import Outline
from lorebook_tui.replay.scan.gates import STAGE
from lorebook_tui.replay.text.parts import is_in
from lorebook_tui.replay.timers.running import COOLDOWN_TIMER
from lorebook_tui.replay.truth import NO


def case_of(inspection: Inspection, generation: Generation, entry: Entry) -> Case | None:
    """What an explanation of the entry rests on. It is None if the generation did not list the entry."""
    trace = inspection.trace(generation)
    item = trace.context.listed.get(entry)
    return Case(inspection, generation, trace, item, trace.decisions[entry]) if item else None


def _as_it_then_was(generation: Generation, entry: Entry) -> Entry:
    """The entry in this generation's version of its book. Of several that share a book and uid, the one that got in."""
    then = generation.entries.get(entry.id, entry)
    return next((other for other in (*generation.active, *generation.uncertain) if other.id == entry.id), then)


def verdict(inspection: Inspection, generation: Generation, entry: Entry) -> tuple[str, str]:
    """The entry's state and reason."""
    entry = _as_it_then_was(generation, entry)
    if entry in generation.active:
        return ACTIVE, generation.active[entry]
    if entry in generation.uncertain:
        return UNCERTAIN, generation.uncertain[entry]
    if overruled := generation.overruled.get(entry):
        return INACTIVE, overruled if overruled in STAGE or overruled == reasons.OUTSIDE else reasons.NO_MATCH
    case = case_of(inspection, generation, entry)
    if case is None:
        return INACTIVE, reasons.NOT_LISTED
    return INACTIVE, case.decision.reason if case.decision.truth == NO else reasons.NO_MATCH


def label(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    """The reason in a few words."""
    entry = _as_it_then_was(generation, entry)
    state, reason = verdict(inspection, generation, entry)
    if state == UNCERTAIN:
        if entry in generation.plain_rolls:
            return f"{entry.chance}% chance"
        likely = inspection.guesses.is_likely(generation, entry)
        return f"probably {'in' if likely else 'out'}: {reasons.REASONS[reason].uncertainty}"
    outline = inspection.outline(generation)
    if drop := outline.dropped.get(entry):
        return f"{'probably ' * (entry in outline.doubts)}not sent: {drop.label}"
    if entry in outline.added:
        return "probably sent, by a late outlet" if entry in outline.doubts else "sent by an extension"
    if reason == reasons.COOLDOWN:
        return f"cooling {pin_of(generation, entry, COOLDOWN_TIMER)}"
    if reason in (reasons.KEY, reasons.RECURSION) and (hit := deciding_hit(inspection, generation, entry)):
        source = hit.part and hit.part.entry
        if hit.inside and not source:
            return f"{quoted(hit.key, 24)} inside {quoted(hit.inside, 24)} in {hit.place}"
        return f"from {one_line(source.name, 40)}" if source else f"{quoted(hit.words or hit.key, 24)} in {hit.place}"
    return reasons.REASONS[reason].label


def just_out_of_reach(inspection: Inspection, generation: Generation, entry: Entry) -> str:
    """The commonest near miss in a few words, and quickly: a key just beyond the Scan Depth. Empty if there is none."""
    case = case_of(inspection, generation, _as_it_then_was(generation, entry))
    if case is None or case.decision.reason != reasons.NO_MATCH:
        return ""
    depth = max(case.trace.passes[-1].depth_of(case.item), 0)
    older, keys = case.trace.messages(depth + LOOK_BEYOND)[depth:], case.trace.context.keys_of(case.entry)
    return next(
        (
            f"{quoted(key, 16)} in #{part.message}"
            for part in older
            for key, term in keys
            if term.is_local and is_in(term, part)
        ),
        "",
    )


def explain(inspection: Inspection, generation: Generation, entry: Entry) -> Explanation:
    entry = _as_it_then_was(generation, entry)
    out = Explanation(entry, *verdict(inspection, generation, entry))
    book = generation.context.shelf.books.get(entry.book)
    namesakes = (
        [quoted(each.name) for each in book.entries if each.id == entry.id and each is not entry] if book else []
    )
    if namesakes:
        out.say(f"{quoted(entry.name)} shares its uid with {listed(namesakes)}, and only one of them can be active.")
    _say_what_decided(inspection, generation, out)
    if out.state == UNCERTAIN:
        out.likely = inspection.guesses.is_likely(generation, entry)
        out.chance = entry.chance if entry in generation.plain_rolls else None
        out.sentences.insert(0, f"Probably {'sent' if out.likely else 'not sent'}, but the files cannot tell.")
    _say_what_the_model_got(inspection.outline(generation), out)
    _say_what_may_surprise(inspection.story, generation, out)
    today = inspection.story.shelf.entries.get(entry.id)
    if entry is not today and entry.id in generation.entries and not namesakes:
        out.say(f"That is the entry as it then was; it has been {'changed' if today else 'deleted'} since.")
    _say_what_it_rests_on(inspection, generation, out)
    return out


def _say_what_decided(inspection: Inspection, generation: Generation, out: Explanation) -> None:
    entry, scan = out.entry, generation.scan
    if generation.overruled.get(entry) and out.reason not in reasons.HOW_IN:
        _by_the_record(inspection, generation, out)
    elif out.reason == reasons.EXTENSION:
        out.say(what_it_can_do(generation.context.setup.extension_effects[entry.id].extension))
    elif entry.id not in generation.entries:
        out.say("It was not in its book at this reply.")
    elif out.reason == reasons.SETTINGS:
        differences = listed(setup_differences(scan.setup, scan.other or scan.setup))
        out.say(f"The settings changed about then{f' ({differences})' if differences else ''}, and that decides it.")
    elif case := case_of(inspection, generation, entry):
        {ACTIVE: explain_active, UNCERTAIN: explain_uncertain, INACTIVE: explain_inactive}[out.state](case, out)
    else:
        cause = _why_unscanned(inspection.story, generation, entry.book)
        out.say(f"Its book {quoted(entry.book)} was not scanned: {cause}.")


def _say_what_the_model_got(outline: Outline, out: Explanation) -> None:
    entry = out.entry
    if out.state == INACTIVE and entry not in outline.added:
        return
    out.doubt, drop = outline.doubts.get(entry), outline.dropped.get(entry)
    probably = "probably " if out.doubt else ""
    if drop and out.state == UNCERTAIN:
        out.say(f"Even if it was active, it {probably}did not reach the model: {drop.cause}.")
    elif drop:
        out.not_inserted = drop
        out.sentences.insert(
            0, f"It was active, but {probably}did not reach the model: {drop.cause}. {drop.cure}".strip()
        )
    else:
        out.place = outline.place_of(entry)
        if out.state == INACTIVE:
            out.sentences.insert(0, f"It was not active, but it {probably}reached the model all the same, {out.place}.")


def _say_what_may_surprise(story: Story, generation: Generation, out: Explanation) -> None:
    entry, context = out.entry, generation.context
    if out.state != INACTIVE and (trouble := outlet_trouble(context, entry)):
        out.say(trouble)
    is_by_chance = entry in context.listed and out.reason in (reasons.GROUP, reasons.PROBABILITY)
    if is_by_chance and not context.listed[entry].uses_scoring and (trouble := rolls_after_its_group(context, entry)):
        out.say(trouble)
    if out.state != INACTIVE:
        remarks = (
            about_an_ignored_filter(entry),
            about_scripts(context, entry),
            *remarks_on(entry, story.not_modelled),
        )
        out.sentences += filter(None, remarks)
        return
    book = context.shelf.books.get(entry.book)
    if book and any(miss.fix and miss.fix.name == "scanDepth" for miss in out.near_misses):
        out.sentences += filter(None, [about_ignored_settings(book, context.settings)])
    if out.reason == reasons.BUDGET:
        out.say(cure_for_a_cut(generation, entry))
    if generation.record and any(entry.id in sent for sent in generation.record.continued):
        out.say("It was sent when this reply was continued.")


def _say_what_it_rests_on(inspection: Inspection, generation: Generation, out: Explanation) -> None:
    entry, context, bases = out.entry, generation.context, inspection.bases
    out.basis, out.because, out.because_in_brief = (
        bases.of(generation),
        bases.because(generation),
        bases.in_brief(generation),
    )
    effect = context.setup.extension_effects.get(entry.id)
    if generation.record and not generation.record.request and out.state == INACTIVE and effect and effect.adds:
        out.say(f"The record covers only the scan, so it may still have been sent. {what_it_can_do(effect.extension)}")
    if inspection.chat.snapshots:
        hold_against_the_snapshot(inspection, generation, entry, out)
    if (book := context.shelf.books.get(entry.book)) and book.stand_in:
        out.say("This rests on snapshots in place of its book, without secondary keys, cooldown, delay or disabling.")


def _by_the_record(inspection: Inspection, generation: Generation, out: Explanation) -> None:
    overruled, did = generation.overruled[out.entry], "sent" if out.state == ACTIVE else "not activated"
    if overruled != reasons.OUTSIDE:
        uncertainty = reasons.REASONS[overruled].uncertainty
        out.say(f"The files leave it open ({uncertainty}), and the record shows that it was {did}.")
        return
    gaps = generation.scan.gaps
    cause = " ".join(gaps) or (
        "Something outside the rules did that, such as an extension, unless a card or a regex script was edited since."
    )
    out.say(f"The record shows that it was {did}, though the rules say otherwise. {cause}")


def _why_unscanned(story: Story, generation: Generation, book: str) -> str:
    setup = generation.context.setup
    if book in story.suppressed_books:
        return story.suppressed_books[book]
    # The companion sees only the books that have entries.
    then = "had no entries, or was not linked" if generation.record else "was not linked"
    if any(book == other.chat_book for other in story.setups):
        return f"it {then} to this chat at that time"
    own_card = (other.speaker for other in story.setups if other.speaker.card_stem == setup.speaker.card_stem)
    if any(book in speaker.books for speaker in own_card):
        return f"it {then} to the card {quoted(setup.speaker.card_stem)} at that time"
    if owner := next((other.persona.name for other in story.setups if other.persona.book == book), None):
        return f"it belongs to the persona {quoted(owner)}, and this reply went to {quoted(setup.persona.name)}"
    if any(book in other.global_books for other in story.setups):
        return "it was not among the global books in the settings of that time"
    return f"it belongs to another speaker, and only {quoted(setup.speaker.name)}'s books were scanned"

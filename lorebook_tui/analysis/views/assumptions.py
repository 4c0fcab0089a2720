"""What a replay takes for granted in one chat: each with the replies that it touches, and what would settle it."""

from collections.abc import Iterable, Iterator

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.models.planned_scan import Unknown
from lorebook_tui.models.story import Assumption, Story, TypedStory
from lorebook_tui.models.text import count, listed, quoted
from lorebook_tui.replay import reasons
from lorebook_tui.replay.engine import is_near_budget
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.tokens import TokenCounter


def assumptions(inspection: Inspection) -> list[Assumption]:
    found = [*_about_the_chat(inspection), *inspection.story.assumptions, *_about_the_scans(inspection)]
    return [assumption for assumption in found if assumption.replies != ()]


def _replies(generations: Iterable[Generation]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(generation.turn.message for generation in generations))


def _about_the_chat(inspection: Inspection) -> Iterator[Assumption]:
    story, generations = inspection.story, inspection.generations
    if story.not_modelled:
        text = f"{listed(story.not_modelled)} can change the scan, which the replay does not model."
        yield Assumption(text, "The companion records what each reply is sent.")
    if story.unknown_interceptors:
        names = listed(map(quoted, story.unknown_interceptors))
        text = f"{names} can change the history before the scan, in ways that we do not know."
        yield Assumption(text, "The companion records what each reply is sent.")
    if isinstance(story, TypedStory):
        return
    generations = [generation for generation in generations if not generation.scan.evidence]
    text = "No message is taken to have been edited or deleted since, and no Impersonate to have run."
    yield Assumption(text, "The companion records what each reply is sent.", _replies(generations))
    if hidden := story.chat.hidden_messages:
        yield _about_hidden_messages(story, [each for each in generations if each.turn.message > hidden[0]])
    if branch := story.branch:
        parent = quoted(branch.parent_name)
        if branch.parent is None:
            text = f"This is a branch of {parent}, which is missing, so timers are replayed straight through."
            yield Assumption(text, "Putting that chat beside this one would settle it.")
        elif first := branch.first_own_turn:
            text = f"From #{first.message} on, this branch runs on timers copied from {parent}."
            own = _replies(generation for generation in generations if generation.turn >= first)
            yield Assumption(text, "Saved timers that match support it.", own)


def _about_hidden_messages(story: Story, later: list[Generation]) -> Assumption:
    hidden = count(len(story.chat.hidden_messages), "hidden message")
    if story.setup.scan.hidden == "skip":
        return Assumption(f"{hidden}: left out of every scan.", "If not, use --set hidden=count.", _replies(later))
    if not story.is_now:
        later = [each for each in later if each.scan.standing_in_for(Unknown.HIDES)]
    guessed = next((each for each in later if each.scan.hidden_before), None)
    when = f"left out from about #{guessed.turn.message} on" if guessed else "taken to have been hidden later"
    return Assumption(f"{hidden}: {when}.", "If not, use --set hidden=skip.", _replies(later))


def _about_the_scans(inspection: Inspection) -> Iterator[Assumption]:
    generations, contexts = inspection.generations, list(inspection.replay.contexts)
    near: dict[TokenCounter, list[Generation]] = {}
    for generation in filter(is_near_budget, generations):
        near.setdefault(generation.context.counter, []).append(generation)
    for counter, own in near.items():
        if not counter.is_exact:
            remedy = "Naming SillyTavern's own folder with --sillytavern makes them exact."
            if counter.tokenizer.method == "unknown":
                remedy = "Choosing a Tokenizer in SillyTavern's Advanced Formatting can make later ones exact."
            yield Assumption(f"Token counts near the budget are {counter.description}.", remedy, _replies(own))
        elif missing := counter.tokenizer.in_place_of:
            text = f"SillyTavern has not fetched its {missing} tokenizer, so it counted with llama3."
            yield Assumption(text, f"If it had, putting {missing}.json back in data/_cache settles it.", _replies(own))
    if any(context.searched for context in contexts):
        text = "Vector Storage may have added entries by similarity. The others are judged as if it found none."
        touched = _replies(generation for generation in generations if generation.context.searched)
        yield Assumption(text, "No file records its hits; Prompt Itemization in SillyTavern shows them.", touched)
    unknown = {entry for context in contexts for entry in context.listed if context.text_of(entry).part.possible}
    if unknown:
        text = "Macros whose past values are not saved are taken to give only values that the files name."
        touched = _replies(g for g in generations if not unknown.isdisjoint((*g.active, *g.uncertain)))
        yield Assumption(text, "Only the next reply is certain: see the scan command.", touched)
    if any(context.setup.persona.is_at_depth for context in contexts):
        text = "The persona's description is scanned at its depth, except just after the page is loaded."
        touched = _replies(
            g for g in generations if g.context.setup.persona.is_at_depth and not g.scan.occasion.is_after_pause
        )
        yield Assumption(text, "A reload is suspected only at the start and after an hour's pause.", touched)
    if quiet := [scan.turn.message for scan in inspection.story.scans if scan.occasion.trigger == "quiet"]:
        text = "Each summary is taken to have been written by the model, in a scan that can start timers."
        touched = _replies(g for g in generations if g.turn.message >= quiet[0] and g.timers_before)
        yield Assumption(text, "Saved timers that match support it.", touched)
    for slow in inspection.replay.contexts.index.runaways:
        touched = _replies(g for g in generations if reasons.REGEX_TIMEOUT in g.uncertain.values())
        text = f"The regular expression {quoted(slow.source)} ran too long and was cut off."
        yield Assumption(text, "A simpler pattern would settle it.", touched or None)

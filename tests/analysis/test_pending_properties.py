"""Our keys, mixed with saves from outside and jobs that end late, against a model that knows the truth."""

import random
from functools import partial
from pathlib import Path

import pytest
from builders import entry

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.advice.checklist import Checklist
from lorebook_tui.analysis.advice.plan import Plan
from lorebook_tui.analysis.advice.step import Step
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.pending import PendingChanges
from lorebook_tui.loading.books.lorebooks import book_in
from lorebook_tui.loading.files.sources import Sources
from lorebook_tui.loading.install.install import Install
from lorebook_tui.loading.opening import book_story

NAMES = [
    "bell",
    "gull",
    "reef",
    "lamp",
    "mast",
    "kelp",
    "tide",
    "cove",
    "pier",
    "hull",
    "sail",
    "keel",
    "buoy",
    "dune",
    "rope",
]


class Tavern:
    """A book as SillyTavern keeps it. Each entry is born once, and its `born` is never shown to our code."""

    def __init__(self, rng):
        self.rng, self.entries, self.born, self.births = rng, {}, {}, 0
        for _ in range(4):
            self.create()

    def create(self):
        uid = min(set(range(99)) - self.entries.keys())
        self.births += 1
        word = f"{self.rng.choice(NAMES)}{self.births}"
        self.entries[uid], self.born[uid] = (
            entry(uid, word, comment=word.title(), content=f"About {word}."),
            self.births,
        )

    def delete(self):
        if len(self.entries) > 1:
            uid = self.rng.choice(list(self.entries))
            del self.entries[uid], self.born[uid]

    def replace(self):
        self.delete()
        self.create()

    def edit(self):
        self.rng.choice(list(self.entries.values()))["content"] += " More."

    def take_back(self):
        """The user empties a field again in SillyTavern's editor."""
        self.rng.choice(list(self.entries.values())).pop(self.rng.choice(["sticky", "delay"]), None)

    def read(self):
        stored = {"entries": {str(uid): dict(fields) for uid, fields in self.entries.items()}}
        return book_story(Install(None, Sources()), book_in(stored, "Harbor", Path("Harbor.json"), []), {})

    def uid_of(self, birth):
        return next((uid for uid, own in self.born.items() if own == birth), None)


def some_change(rng, story, uid, number):
    return make_change(story.entries["Harbor", uid], rng.choice(["sticky", "delay"]), number)


@pytest.mark.parametrize("seed", range(60))
def test_a_change_goes_only_to_its_own_entry_and_applied_is_said_only_of_what_is_in_the_file(seed):
    rng = random.Random(seed)
    tavern, pending = Tavern(rng), PendingChanges()
    story = tavern.read()
    # By an entry's birth and a field: the value that the user wants, and whether it has been copied.
    wanted, copied = {}, set()
    for number in range(1, 40):
        action = rng.choice(
            ["try", "try", "copy", "paste", "paste one", "replace", "delete", "create", "edit", "take_back"]
        )
        edits = pending.outgoing(story)[0]
        if action == "try":
            uid = rng.choice(list(tavern.entries))
            change = some_change(rng, story, uid, number)
            pending.try_out([change], story)
            wanted[tavern.born[uid], change.name] = number
            copied.discard((tavern.born[uid], change.name))
        elif action == "copy":
            pending.note_copy(edits, story)
            copied = set(wanted)
        else:
            pasted = {"paste": edits, "paste one": edits[:1]}.get(action, [])
            for edit in pasted:
                tavern.entries[edit.entry.uid][edit.field.name] = edit.new
                del wanted[tavern.born[edit.entry.uid], edit.field.name]
            getattr(tavern, action, lambda: None)()
            story = tavern.read()
            lost = [key for key in wanted if tavern.uid_of(key[0]) is None]
            assert bool(pending.see(story)) == bool(lost)
            wanted = {key: value for key, value in wanted.items() if key not in lost}
            if pasted:
                arrival, copied = pending.arrival_in(story), set()
                assert arrival.waiting == len(wanted)
                assert {edit.target for edit in pasted} <= {edit.target for edit in arrival.steps}
        going = {(tavern.born[edit.entry.uid], edit.field.name): edit.new for edit in pending.outgoing(story)[0]}
        assert going == wanted
        assert {(tavern.born[each.entry.uid], each.name) for each in pending.not_taken_out} == wanted.keys() - copied
        arrival = pending.arrival_in(story)
        for edit in arrival.steps if arrival else ():
            assert tavern.entries[edit.entry.uid][edit.field.name] == edit.new
            assert tavern.entries[edit.entry.uid]["comment"] == edit.entry.comment


def effect_of(changes, story):
    """An effect that tells what it was measured on."""
    return Effect(names={"changes": frozenset(changes), "story": story})


@pytest.mark.parametrize("seed", range(60))
def test_ticks_outlive_figures_and_no_stale_result_is_shown(seed):
    rng = random.Random(seed)
    tavern, checklist = Tavern(rng), Checklist("Harbor")
    # The user's ticks by an entry's birth; the jobs that have not ended; and the births in their order on the screen.
    ticks, jobs, shown = {}, [], []

    def open_the_plan():
        story = tavern.read()
        steps = [
            Step(("Harbor", uid), (make_change(story.entries["Harbor", uid], "sticky", 5),), "", "", birth % 2 == 0)
            for uid, birth in tavern.born.items()
        ]
        draft = Plan(story, steps, [], [], set())
        checklist.start_again()
        checklist.take(draft, story)
        ranked = [step._replace(effect=effect_of(step.changes, story)) for step in rng.sample(steps, len(steps))]
        jobs.append(
            partial(checklist.take_figures, draft._replace(steps=ranked, effect=effect_of(draft.changes, story)))
        )
        shown[:] = tavern.born.values()

    open_the_plan()
    for _ in range(40):
        action, plan = rng.choice(["tick", "tick", "job ends", "job ends", "replace", "edit", "reopen"]), checklist.plan
        if action == "tick" and plan.steps:
            step = rng.choice(plan.steps)
            checklist.switch(step)
            ticks[tavern.born[step.entry[1]]] = not plan.is_ticked(step)
            changes = checklist.plan.changes
            jobs.append(partial(checklist.take_totals, plan.story, changes, effect_of(changes, plan.story)))
        elif action == "job ends" and jobs:
            jobs.pop(rng.randrange(len(jobs)))()
        elif action == "reopen":
            open_the_plan()
        elif action in ("replace", "edit"):
            getattr(tavern, action)()
            left = [birth for birth in shown if tavern.uid_of(birth) is not None]
            assert bool(checklist.see(tavern.read())) == (left != shown)
            shown[:] = left
        plan = checklist.plan
        assert [(tavern.born[step.entry[1]], plan.is_ticked(step)) for step in plan.steps] == [
            (birth, ticks.get(birth, birth % 2 == 0)) for birth in shown
        ]
        assert plan.effect is None or plan.effect.names == {"changes": frozenset(plan.changes), "story": plan.story}
        assert all(step.effect is None or step.effect.names["story"] is plan.story for step in plan.steps)
        assert all(step.effect for step in plan.steps) or jobs

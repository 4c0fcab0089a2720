"""What brought an entry into a generation. `why` and `usage` both ask here, so they cannot disagree."""

from typing import NamedTuple

from lorebook_tui.models.entry import Entry, Logic
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.replay import reasons
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import Part, is_in
from lorebook_tui.replay.text.terms import Term


class Cause(NamedTuple):
    key: str
    term: Term
    # The texts that hold the key, the nearest first. None does if the key is blank, or spans several.
    parts: list[Part]

    @property
    def source(self) -> Entry | None:
        """The entry whose text it was in."""
        return self.parts[0].entry if self.parts else None


class Causes:
    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._context = generation.context
        self.history = [part for part in generation.parts_read if part.message is not None]

    def keys_in_chat(self, entry: Entry, *, secondary: bool = False) -> list[Cause]:
        """The entry's keys that are in what it scanned, before any recursion text."""
        context, settings = self._context, self._context.settings
        depth = context.listed[entry].own_depth
        if depth is None:
            # Min Activations goes further back only for an entry that has not been found yet.
            nearer = self._keys_within(entry, settings.depth, secondary)
            return nearer or (self._keys_within(entry, MAX_DEPTH, secondary) if settings.min_activations else [])
        return self._keys_within(entry, depth, secondary)

    def _keys_within(self, entry: Entry, depth: int, secondary: bool) -> list[Cause]:
        context = self._context
        parts = [*self.history[:depth], *context.text_of(entry).card_parts, *context.injected] if depth > 0 else []
        found = [
            Cause(key, term, holders)
            for key, term in dict(context.keys_of(entry, secondary=secondary)).items()
            if (holders := [part for part in parts if is_in(term, part)])
        ]
        return sorted(found, key=lambda cause: parts.index(cause.parts[0])) if len(found) > 1 else found

    def puller(self, entry: Entry) -> Cause | None:
        """For an entry that came by recursion: the first text to bring a key that the chat lacked."""
        context, active = self._context, self._generation.active
        lacking = []
        if entry.selective and entry.logic in (Logic.ANY, Logic.ALL) and self.keys_in_chat(entry):
            in_chat = {cause.key for cause in self.keys_in_chat(entry, secondary=True)}
            lacking = [(key, term) for key, term in context.keys_of(entry, secondary=True) if key not in in_chat]
        fed = [part for part in self._generation.parts_read if part.entry and part.entry is not entry]
        if self._generation.uncertain:
            fed.sort(key=lambda part: part.entry not in active)
        # A key that is in the chat may lie further back than Min Activations went, so the Primary Keywords come next.
        found = (
            Cause(key, term, [part])
            for keys in (lacking, context.keys_of(entry))
            for part in fed
            for key, term in keys
            if is_in(term, part)
        )
        return next(found, None)

    def only_through(self, held: dict[Entry, set[Entry]]) -> dict[Entry, set[Entry]]:
        """For each entry that came by recursion, those on every chain to it. `held` has that for sticky ones."""
        context, active = self._context, self._generation.active
        pulled = [entry for entry, reason in active.items() if reason == reasons.RECURSION]
        holders: dict[Term, list[Entry]] = {}
        for part in self._generation.parts_read if pulled else ():
            for term in context.keys_in(part) if part.entry else ():
                holders.setdefault(term, []).extend(filter(None, [part.entry]))
        pullers = {
            entry: [
                other for _, term in context.keys_of(entry) for other in holders.get(term, ()) if other is not entry
            ]
            for entry in pulled
        }
        for entry in pulled:
            if entry.selective:
                pullers[entry] = [cause.source] if (cause := self.puller(entry)) and cause.source else []
        found, is_settled = dict(held), False
        while not is_settled:
            is_settled = True
            for entry in pulled:
                # One that is not reached yet has no say until it is.
                chains = [
                    found.get(other, set()) | {other}
                    for other in pullers[entry]
                    if other in found or other not in pullers
                ]
                through = set.intersection(*chains) - {entry} if chains else set()
                if found.get(entry) != through and (entry not in found or through < found[entry]):
                    found[entry], is_settled = through, False
        return found

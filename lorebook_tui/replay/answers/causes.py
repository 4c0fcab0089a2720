"""What brought an entry into a generation. `why` and `usage` both ask here, so they cannot disagree."""

from functools import cached_property
from typing import NamedTuple

from lorebook_tui.models.entry import Entry, Logic
from lorebook_tui.models.settings import MAX_DEPTH
from lorebook_tui.replay.generation import Generation
from lorebook_tui.replay.text.parts import Part, holders_of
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
        item, settings = self._context.listed[entry], self._context.settings
        if item.own_depth is not None:
            return self._keys_within(entry, item.own_depth, secondary)
        nearer = self._keys_within(entry, settings.depth, secondary)
        # Min Activations goes further back only for an entry that has not been found yet.
        return self._keys_within(entry, MAX_DEPTH, secondary) if settings.min_activations and not nearer else nearer

    def _keys_within(self, entry: Entry, depth: int, secondary: bool) -> list[Cause]:
        context = self._context
        parts = [*self.history[:depth], *context.text_of(entry).card_parts, *context.injected] if depth > 0 else []
        found = [
            Cause(key, term, holders)
            for key, term in dict(context.keys_of(entry, secondary=secondary)).items()
            if (holders := holders_of(term, parts, context.index))
        ]
        return sorted(found, key=lambda cause: parts.index(cause.parts[0])) if len(found) > 1 else found

    @cached_property
    def _fed(self) -> list[Part]:
        """The entries' texts that recursion read, in their order, and those of surely active entries first."""
        fed = [part for part in self._generation.parts_read if part.entry]
        if self._generation.uncertain:
            fed.sort(key=lambda part: part.entry not in self._generation.active)
        return fed

    def _in_other_entries(self, entry: Entry, keys: list[tuple[str, Term]]) -> list[Cause]:
        """Each other entry's text that holds one of the keys, the first that was read first."""
        found = [
            Cause(key, term, [part])
            for key, term in keys
            for part in holders_of(term, self._fed, self._context.index)
            if part.entry is not entry
        ]
        return sorted(found, key=lambda cause: self._fed.index(cause.parts[0])) if len(found) > 1 else found

    def puller(self, entry: Entry) -> Cause | None:
        """For an entry that came by recursion: the first text to bring a key that the chat lacked."""
        return next(iter(self.pullers(entry)), None)

    def pullers(self, entry: Entry) -> list[Cause]:
        """For an entry that came by recursion: every text that would have brought it in by itself."""
        context, lacking = self._context, []
        if entry.selective and entry.logic in (Logic.ANY, Logic.ALL) and self.keys_in_chat(entry):
            in_chat = {cause.key for cause in self.keys_in_chat(entry, secondary=True)}
            lacking = [(key, term) for key, term in context.keys_of(entry, secondary=True) if key not in in_chat]
        found = self._in_other_entries(entry, lacking or context.keys_of(entry))
        if lacking and not found:
            # A key that is in the chat may lie further back than Min Activations went.
            found = self._in_other_entries(entry, context.keys_of(entry))
        # With an Optional Filter, one text's key may need another's. The first is taken to have decided.
        return found[:1] if entry.selective else found

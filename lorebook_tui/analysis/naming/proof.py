"""Tries a change to an entry's keys with the engine's own matching. A language's rules only propose."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from lorebook_tui.analysis.naming.chat_text import MOST_QUOTES, Mention, Quote, spread
from lorebook_tui.analysis.naming.language import Language, NamingInput, has_a_key, plain_keys
from lorebook_tui.analysis.naming.words import words_in
from lorebook_tui.analysis.what_if.changes import Change, edited_entry
from lorebook_tui.models.entry import Entry

# A change is tried on this many of its mentions, spread over the chats.
_SAMPLE = 12


class KeyTrial:
    """One entry, before and after some changes."""

    def __init__(
        self, sources: NamingInput, entry: Entry, changes: Sequence[Change], language_of: Callable[[str], Language]
    ) -> None:
        context, self._text = sources.context, sources.text
        self._entry, self._changed, self._language_of = entry, edited_entry(entry, tuple(changes)), language_of
        self._before, self._after = (context.terms_if_listed(each) for each in (entry, self._changed))
        self._is_case_sensitive = context.listed[entry].case_sensitive
        self._scanned_names = self._text.speakers if context.settings.include_names else set()

    def _gains(self, text: str) -> bool:
        return has_a_key(text, self._after) and not has_a_key(text, self._before)

    def _loses(self, text: str) -> bool:
        return has_a_key(text, self._before) and not has_a_key(text, self._after)

    def quotes(self, mentions: Sequence[Mention], *, are_misses: bool) -> tuple[Quote, ...] | None:
        """The sentences that the change puts right. It gives None if the change does not do what it says."""
        # Include Names puts a speaker's name before each message, so a key for it would fire in every reply.
        if are_misses and any(map(self._gains, self._scanned_names)):
            return None
        is_mended = self._gains if are_misses else self._loses
        sample = spread(mentions, _SAMPLE)
        quotes = [quote for quote in dict.fromkeys(map(Mention.quote, sample)) if is_mended("".join(quote))]
        # A sentence with a false hit may hold a true one as well, so the word is also tried by itself.
        if sample and not quotes and not any(is_mended(each.found[0]) for each in sample):
            return None
        return tuple(spread(quotes, MOST_QUOTES))

    def is_harmless(self, named_keys: Sequence[str] = (), said: Iterable[str] = ()) -> bool:
        """Whether the change may be ticked. It is about `named_keys`, or about words that the chats have `said`."""
        in_lower_case = (text.lower() for text in (*plain_keys(self._entry), *said) if not text.islower())
        ignores_the_case = self._is_case_sensitive and any(map(self._gains, in_lower_case))
        does_harm = ignores_the_case or any(self._new_everyday_words())
        return self.keeps_its_own(named_keys) and not does_harm

    def keeps_its_own(self, named_keys: Sequence[str] = ()) -> bool:
        return not any(map(self._loses, self._own_texts(named_keys)))

    def lost_as_typed(self, named_keys: Sequence[str]) -> list[str]:
        """The keys that would still fire with a capital, but no longer as this user types them."""
        need_a_capital = (key for key in named_keys if self._loses(key.lower()) and not self._loses(key))
        return [key.lower() for key in need_a_capital if self._text.is_typed_in_lower_case(key)]

    def _own_texts(self, named_keys: Sequence[str]) -> Iterator[str]:
        """What is plainly the entry's own: its title, its keys, and the usual forms of both."""
        title, is_a_removal = self._entry.comment, set(self._changed.keys) < set(self._entry.keys)
        yield title
        for key in (*plain_keys(self._entry), *words_in(title)):
            forms = list(self._language_of(key).usual_forms(key))
            if key not in named_keys:
                # People type names in lower case, and any word can begin a sentence.
                is_a_key = key in plain_keys(self._entry)
                yield from (key, key.lower(), key[0].upper() + key[1:], *forms) if is_a_key else forms
            elif not is_a_removal:
                yield from (key, *forms)

    def _new_everyday_words(self) -> Iterator[str]:
        of_keys = {form.lower() for key in plain_keys(self._entry) for form in self._language_of(key).usual_forms(key)}
        for key in set(plain_keys(self._changed)) - set(plain_keys(self._entry)):
            needs_its_capital = self._is_case_sensitive and key != key.lower()
            if key.lower() not in of_keys and not needs_its_capital and self._language_of(key).may_be_everyday(key):
                yield key

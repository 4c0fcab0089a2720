"""Korean has spaces, and joins particles to the end of a word. So a key needs a bound at its start alone."""

from collections.abc import Iterator

from lorebook_tui.analysis.naming.language import KEY_INSIDE_WORD, Form, KeyAdvice, Language, misfires
from lorebook_tui.analysis.what_if.key_changes import bounded_key, replacing_keys
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, quoted

_SURNAMES = "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하"
# In syllables. A full name is a surname of one and a given name of two.
_LONGEST_SHORT_KEY, _FULL_NAME = 2, 3


class Korean(Language):
    not_looked_for = "In Korean, keys that are everyday words and names with no key were not looked for."

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in (key for key in keys if len(key) <= _LONGEST_SHORT_KEY and key.isalpha()):
            hits = list(self.sources.text.mentions(key, key))
            inside = [each for each in hits if each.before[-1:].isalpha()]
            if misfires(len(inside), len(hits)):
                evidence = f"{len(inside):,} of the {count(len(hits), 'hit')} of {quoted(key)} are inside longer words."
                changes = (replacing_keys(entry, [key], bounded_key(key, is_open_ended=True)),)
                yield KeyAdvice(entry, changes, evidence, keys=[key], mentions=inside, finding=KEY_INSIDE_WORD)

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        for key in (key for key in keys if len(key) == _FULL_NAME and key.isalpha() and key[0] in _SURNAMES):
            mentions = self.sources.missed(entry, self.sources.text.mentions(rf"(?<!\w){key[1:]}", key[1:]))
            regex = bounded_key(key[1:], is_open_ended=True)
            yield Form(regex, f"{quoted(key)} without the surname", mentions)

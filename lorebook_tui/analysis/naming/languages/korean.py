"""Korean has spaces, and joins particles to the end of a word. So a key needs a bound at its start alone."""

import re
from collections.abc import Iterator

from lorebook_tui.analysis.naming.chat_text import quotes_of
from lorebook_tui.analysis.naming.language import KEY_INSIDE_WORD, Form, KeyAdvice, Language, replacing_key
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, quoted

_SURNAMES = "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하"
_START = "(?<![가-힣])"


class Korean(Language):
    not_looked_for = "In Korean, keys that are everyday words and names with no key were not looked for."

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in (key for key in keys if len(key) <= 2 and key.isalpha()):
            mentions = list(self.sources.text.mentions(key, key))
            inside = [each for each in mentions if re.search("[가-힣]$", each.before)]
            if len(inside) >= max(2, 0.2 * len(mentions)):
                evidence = (
                    f"{len(inside):,} of the {count(len(mentions), 'hit')} of {quoted(key)} are inside longer words."
                )
                changes = (replacing_key(entry, key, f"/{_START}{key}/"),)
                yield KeyAdvice(
                    entry, changes, evidence, quotes=quotes_of(inside), times=len(inside), finding=KEY_INSIDE_WORD
                )

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        for key in (key for key in keys if len(key) == 3 and key.isalpha() and key[0] in _SURNAMES):
            mentions = self.sources.missed(entry, self.sources.text.mentions(_START + key[1:], key[1:]))
            yield Form(f"/{_START}{key[1:]}/", f"{quoted(key)} without the surname", mentions, is_sure=False)

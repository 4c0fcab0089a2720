"""Russian: its nouns' endings are regular enough to write out, and е may stand for ё."""

import difflib
import re
from collections.abc import Iterator
from functools import cached_property

from lorebook_tui.analysis.naming.language import Form, briefly
from lorebook_tui.analysis.naming.languages.inflected import Inflected
from lorebook_tui.models.entry import Entry

# By how the word ends as a key: that ending, and those that can take its place in the singular and in the plural.
_DECLENSIONS = [
    ("(?<=[ое]в|[иы]н)а", "ы е у ой", "ам ами ах"),
    ("(?<=[жчшщ])а", "и е у ей ой", "ам ами ах"),
    ("(?<=ц)а", "ы е у ей ой", "ам ами ах"),
    ("(?<=[гкх])а", "и е у ой", "ам ами ах"),
    ("ая", "ой ую ей", "ие ые их ых"),
    ("а", "ы е у ой", "ам ами ах"),
    ("я", "и е ю ей", "ям ями ях"),
    ("(?<=[гкхжчшщ])ий", "ого ому им ом", "ие их ими"),
    ("ый|(?<=...)ой", "ого ому ым им ом", "ые ых ыми"),
    ("й", "я ю ем е и", "ев ям ями ях"),
    ("ь", "я ю ем е и ью", "ей ям ями ях"),
    ("ое", "ого ому ым им ом", "ые ых"),
    ("(?<=[^аеиоуыэюя])о", "а у ом е", "ам ами ах"),
    ("[еэ]", "я а ю у ем и", "ям ах ях"),
    ("[иы]", "ов ей ам ами ах", "ям ями ях"),
    ("(?<=[ое]в|[иы]н)", "а у ым ом е", "ы ых ов ам ами ах"),
    ("(?<=[жчшщ])", "а у ем ом е", "и ей ам ами ах"),
    ("(?<=ц)", "а у ем ом е", "ы ев ов ам ами ах"),
    ("(?<=[гкх])", "а у ом е", "и ов ам ами ах"),
    ("(?<=[бвдзлмнпрстф])", "а у ом е", "ы ов ам ами ах"),
]
# In letters. A word as short as Ли takes no endings, and a bare root shorter than башен is often another word.
_TOO_SHORT, _TELLING_ROOT = 2, 5
_NO_NAMES = "бог бога богу богом боге боже господь господи господа господу вы вас вам вами ваш ваше ваша вашего его ее"


_IN_LATIN_LETTERS = dict(zip("абвгдезийклмнопрстуфхыэ", "abvgdeziiklmnoprstufhie", strict=True)) | {
    "ж": "zh", "ц": "ts", "ч": "ch", "ш": "sh", "щ": "sh", "ю": "u", "я": "ia", "ь": "", "ъ": "",
}  # fmt: skip
# English letters that Russian writes as it hears them.
_AS_HEARD = {"th": "t", "ph": "f", "ck": "k", "ch": "ch", "c": "k", "q": "k", "x": "ks", "w": "v", "y": "i", "j": "dzh"}
_LEAST_LIKENESS = 0.8


class Russian(Inflected):
    no_names = frozenset(_NO_NAMES.split())
    nickname = re.compile(
        r"(?i:по прозвищу|прозвище|по кличке|(?:зов[её]т|зовут|звали|называ[ею]т|кличут)"
        r"(?: (?:его|е[её]|их|просто))*|известн?\w* как)"
        r"\W{1,4}([А-ЯЁ][а-яё]+)"
    )

    def borrowed_forms(self, entry: Entry, key: str) -> Iterator[Form]:
        heard = re.sub("|".join(_AS_HEARD), lambda found: _AS_HEARD[found[0]], key.lower())
        for nearest in difflib.get_close_matches(heard, self._names_in_latin_letters, 1, _LEAST_LIKENESS):
            regex, mentions = self._key_for(entry, self._names_in_latin_letters[nearest])
            yield Form(regex, f"{briefly(key)} in Cyrillic", mentions)

    @cached_property
    def _names_in_latin_letters(self) -> dict[str, str]:
        told = self.sources.text.words.told
        names = (word for word in told if word.istitle() and not word.isascii() and not told[word.lower()])
        return {self.fold(name).translate(str.maketrans(_IN_LATIN_LETTERS)): name for name in names}

    def fold(self, word: str) -> str:
        return word.lower().replace("ё", "е")

    def as_pattern(self, letters: str) -> str:
        """An е is widened only where the key or the chats have ё, to keep the key readable."""
        is_dotted = "ё" in letters.lower() or any(
            word.startswith(self.fold(letters)) for word in self._with_dots if len(letters) > _TOO_SHORT
        )
        return re.sub("[её]", "[её]", re.sub("[ЕЁ]", "[ЕЁ]", letters)) if is_dotted else letters

    @cached_property
    def _with_dots(self) -> list[str]:
        return [self.fold(word) for word in self.sources.text.words.uses if "ё" in word]

    def usual_forms(self, word: str) -> list[str]:
        """A key such as "маги" may be a noun in -ия that was cut short, to catch all its cases."""
        return [*super().usual_forms(word), *(word + end for end in ("я", "и", "ю", "ей") if word.endswith("и"))]

    def declined(self, word: str, *, is_a_name: bool) -> list[str]:
        if len(word) <= _TOO_SHORT and word[-1] not in "бвгджзклмнпрстфхцчшщ":
            return [word]
        for ending, singular, plural in _DECLENSIONS:
            if found := re.search(f"(?:{ending})$", word):
                root = word[: found.start()]
                # A vowel drops out of words such as замок and отец.
                short = re.sub("(?<=..)[ое](?=[кц]$)|(?<=ав)е(?=л$)", "", root) if root == word else root
                base = short if any(short + end in self._spellings for end in singular.split()) else root
                # A name's plural, and the older or bare endings, are written out only if the chats use them.
                usual = [base + end for end in (singular if is_a_name else f"{singular} {plural}").split()]
                rare = [base + end for end in (*plural.split(), "ою", "ею")]
                if len(root) >= _TELLING_ROOT and not is_a_name:
                    rare.append(root)
                return usual + [form for form in rare if form in self._spellings]
        return [word]

"""Chinese and Japanese, which have no spaces or capitals. A key matches anywhere, so a name needs no bounds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lorebook_tui.analysis.naming.chat_text import Mention
from lorebook_tui.analysis.naming.language import Form, Guesswork, briefly, plain_keys
from lorebook_tui.analysis.naming.languages.unspaced import Unspaced
from lorebook_tui.analysis.naming.words import OPENING_OF_A_TEXT, is_nearly_all
from lorebook_tui.models.entry import Entry

_HAN = "㐀-鿿"
_SURNAMES = frozenset(
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林高罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾萧蕭"
    "肖田董潘袁蔡蒋蔣余于杜叶葉程魏苏蘇吕呂丁任卢盧姚沈钟鍾姜崔谭譚陆陸范汪廖石金韦韋贾賈夏傅方邹熊白孟秦"
    "邱侯江尹薛阎閻段雷龙龍黎史陶贺賀毛郝顾顧龚邵万钱錢严嚴武戴莫孔汤湯柳楚鲁魯晁柴阮尤邢甄凌洛云雲温溫慕"
    "宁寧秋花燕纪紀关關"
)
_DOUBLE_SURNAMES = re.compile(
    "欧阳|歐陽|司[马馬]|上官|[诸諸]葛|[东東]方|慕容|南[宫宮]|公[孙孫]|令狐|皇甫|独孤|宇文|西门|夏侯|呼延"
)
_TITLE_WORDS = """
    姑娘 妹妹 姐姐 哥哥 大哥 小姐 公子 先生 夫人 太太 大人 将军 教头 都头 提辖 员外 大官人
    老师 师兄 师姐 师妹 师父 队长 殿下 陛下 长老 掌门 博士 医生
    さん さま 様 君 くん ちゃん 殿 氏 先輩 隊長 教頭 校長 社長 部長 姫 王子 王女 卿
"""
_TITLES = tuple(_TITLE_WORDS.split())
_NICKNAMES = (
    re.compile(
        r"(?:[绰綽诨外][号號名]|人[称稱]|[小乳别別又化]名|昵称|暱稱|[号號][称稱]|[法道表][号號名字]|"
        r"[称稱叫唤喚喊](?:呼)?[他她它其之作做为為])"
        rf"[为為作做叫是：:“「『\"\s]*([{_HAN}]{{2,5}}(?:[”」』\"]?[或和、/][“「『\"]?[{_HAN}]{{2,5}})*)(?![{_HAN}])"
    ),
    re.compile(
        r"(?:通称|あだ名|渾名|綽名|愛称|別名|二つ名|異名)[はが：:、\s]*[「『]?([^\s。、「」『』]{2,8}?)(?=[」』。、]|で|と|$)"
    ),
    re.compile(r"(?:[「『、。]|^|には|から|は)([^\s。、「」『』は]{2,8}?)[」』]?と(?:も)?呼[ばぶん]"),
)
_WORD_LETTER = f"[{_HAN}ァ-ヶー]"
_SPEAKER = re.compile(rf"(?<![{_HAN}])([{_HAN}]{{2,3}}?)(?:[笑说說问問忙便又因]{{0,2}}道|[听聽]了)")
_WITH_AN_HONORIFIC = re.compile(
    rf"(?<!{_WORD_LETTER})([{_HAN}]{{2,3}}|[ァ-ヶー]{{2,10}})(?:さん|君|くん|ちゃん|様|先生|先輩)"
)
# The word list's tags for the names of people, places and bodies.
_NAME_TAGS = ("nr", "ns", "nt", "nz")
# The characters of a Chinese given name, and of most Japanese surnames.
_HALF = 2
# This many mentions show a habit. One neighbour makes another word of a key from this share of its hits on.
_HABIT, _SHARE_OF_A_WORD = 3, {1: 0.04, 2: 0.3}


class _OtherName(NamedTuple):
    name: str
    relation: str
    guesswork: Guesswork = Guesswork.OF_A_NAME


def _shortest_of(names: list[str]) -> list[str]:
    """The names that hold no other. Of "林黛玉" and "黛玉", the shorter stands for both."""
    return [name for name in names if not any(other in name and other != name for other in names)]


def _is_mostly_inside_a_word(mentions: list[Mention]) -> bool:
    """If one character nearly always stands before a name, the two are another word."""
    before = Counter(each.before[-1:] for each in mentions if re.match(_WORD_LETTER, each.before[-1:]))
    return len(mentions) > _HABIT and is_nearly_all(max(before.values(), default=0), len(mentions))


class _Ideographic(Unspaced):
    longest_short_key = 2

    @property
    def not_looked_for(self) -> str:
        return f"{self.name} has no spaces or capitals to go by, so keys that are everyday words were not looked for."

    def parts_of(self, key: str, name: str) -> Iterator[_OtherName]:
        """The shorter names within a full one. `name` is the key without its title."""
        raise NotImplementedError

    def speakers_in(self, text: str) -> Iterable[str]:
        raise NotImplementedError

    def is_a_word(self, letters: str) -> bool:
        return re.fullmatch(f"{_WORD_LETTER}+", letters) is not None

    def _other_names(self, entry: Entry, keys: list[str]) -> Iterator[_OtherName]:
        for pattern in _NICKNAMES:
            for found in pattern.finditer(entry.content[:OPENING_OF_A_TEXT]):
                for name in re.findall(r"[^或和、/“”「」『』\"]{2,}", found[1]):
                    yield _OtherName(name, "a name that its text gives")
        for key in keys:
            titles = (title for title in _TITLES if key.endswith(title) and len(key) > len(title) + 1)
            name = key.removesuffix(next(titles, ""))
            parts = re.split(r"[・·•\s＝=]", name)
            if len(parts) > 1 or name != key:
                yield from (_OtherName(part, f"from {briefly(key)}") for part in parts if len(part) > 1)
            if re.fullmatch(f"[{_HAN}]{{2,5}}", name):
                yield from self.parts_of(key, name)

    @cached_property
    def _claims(self) -> dict[str, set[Entry]]:
        """For each key and each other name, the entries that go by it."""
        claims: dict[str, set[Entry]] = {}
        for entry in self.sources.entries:
            keys = plain_keys(entry)
            for name in (*keys, *(other.name for other in self._other_names(entry, keys))):
                claims.setdefault(name, set()).add(entry)
        return claims

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        for name, relation, guesswork in self._other_names(entry, keys):
            if all(other.keys == entry.keys for other in self._claims.get(name, ())):
                mentions = self.sources.missed(entry, self.said(name))
                if mentions and not _is_mostly_inside_a_word(mentions):
                    yield Form(name, relation, mentions, guesswork)

    def other_names_with(self, entry: Entry, key: str) -> Counter[str]:
        names = [
            name
            for name in (*filter(str.isalpha, self._claims), *self._people)
            if key in name and name != key and entry not in self._claims.get(name, ())
        ]
        return Counter({name: times for name in _shortest_of(names) if (times := len(self.said(name)))})

    def words_around(self, entry: Entry, key: str, hits: list[Mention]) -> Counter[str]:
        pairs = Counter(word for each in hits for word in (each.before[-1:] + key, key + each.after[:1]) if word != key)
        own = " ".join(name for name, owners in self._claims.items() if entry in owners)
        common = (word for word, times in pairs.items() if times >= _SHARE_OF_A_WORD[len(key)] * len(hits))
        return Counter({word: pairs[word] for word in common if word not in own and self.is_a_word(word)})

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        text = self.sources.text
        known = [key for key in (*text.keys, *text.speakers, *new_keys, *self._claims) if len(key) > 1]
        found = [name for name in self._people if not any(key in name or name in key for key in known)]
        return {name: text.whole.count(name) for name in _shortest_of(found)}

    @cached_property
    def _people(self) -> list[str]:
        return [name for name, times in Counter(self.speakers_in(self.sources.text.whole)).items() if times >= _HABIT]


def _tags(letters: str) -> list[str]:
    """The part of speech of each word that the Chinese word list finds in some letters."""
    import rjieba

    return [tag for _, tag in rjieba.tag(letters, False)]


class Chinese(_Ideographic):
    def is_a_word(self, letters: str) -> bool:
        return len(_tags(letters)) == 1

    def may_be_everyday(self, word: str) -> bool:
        return self.is_a_word(word) and not _tags(word)[0].startswith(_NAME_TAGS)

    def speakers_in(self, text: str) -> Iterable[str]:
        # Whoever speaks is a person, and a surname or a pet ending tells a name from "everyone".
        return (name for name in _SPEAKER.findall(text) if name[0] in _SURNAMES or name[-1] in "儿兒")

    def parts_of(self, key: str, name: str) -> Iterator[_OtherName]:
        double = _DOUBLE_SURNAMES.match(name)
        surname = double[0] if double else name[0] if name[0] in _SURNAMES else ""
        if surname and not self.may_be_everyday(name):
            yield from (
                _OtherName(surname + title, "its surname, with a title", Guesswork.OF_A_WORD) for title in _TITLES
            )
            given = name.removeprefix(surname)
            if len(given) == _HALF and (given in self._people or not self.may_be_everyday(given)):
                yield _OtherName(given, f"{briefly(key)} without the surname")
        elif len(name) > _HALF:
            words = filter(self.is_a_word, (name[:_HALF], name[-_HALF:]))
            names = (word for word in words if not self.may_be_everyday(word))
            yield from (_OtherName(part, f"from {briefly(key)}", Guesswork.OF_A_WORD) for part in names)


class Japanese(_Ideographic):
    def speakers_in(self, text: str) -> Iterable[str]:
        return _WITH_AN_HONORIFIC.findall(text)

    def parts_of(self, key: str, name: str) -> Iterator[_OtherName]:
        parts = (part for part in (name[:_HALF], name[_HALF:]) if len(part) > 1 and part != name)
        return (_OtherName(part, f"from {briefly(key)}") for part in parts)

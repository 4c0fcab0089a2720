"""Chinese and Japanese, which have no spaces or capitals. A key matches anywhere, so a name needs no bounds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import (
    KEY_INSIDE_WORD,
    Exclusion,
    Form,
    KeyAdvice,
    Language,
    LongerWord,
    plain_keys,
)
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.text import count, listed, quoted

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
# These join a word to its sentence, and are a part of no longer word.
_PARTICLES = "的了是在和与與把被这這那一不也都就又便着著之说說道个個我你他她有来來去"
_MOST_LONGER_WORDS = 8


class _OtherName(NamedTuple):
    name: str
    relation: str
    is_sure: bool


def _chinese_parts(key: str, name: str) -> Iterator[_OtherName]:
    """The given name, and the surname with each title. `name` is the key without its own title."""
    double = _DOUBLE_SURNAMES.match(name)
    single = name[0] if name[0] in _SURNAMES else ""
    surname = double[0] if double else single
    if surname and len(name) - len(surname) == 2:
        yield _OtherName(name[len(surname) :], f"{quoted(key, 30)} without the surname", is_sure=True)
    elif len(name) > 2:
        yield from (_OtherName(part, f"from {quoted(key, 30)}", is_sure=False) for part in (name[:2], name[-2:]))
    if surname:
        yield from (_OtherName(surname + title, "its surname, with a title", is_sure=False) for title in _TITLES)


def _shortest_of(names: list[str]) -> list[str]:
    """Without the names that hold another: of "林黛玉" and "黛玉", the shorter stands for both."""
    return [name for name in names if not any(other in name and other != name for other in names)]


def _is_mostly_inside_a_word(mentions: list[Mention]) -> bool:
    """If one character nearly always stands before a name, the two are another word."""
    before = Counter(each.before[-1:] for each in mentions if re.match(_WORD_LETTER, each.before[-1:]))
    return len(mentions) > 3 and max(before.values(), default=0) > 0.6 * len(mentions)


class Ideographic(Language):
    @property
    def not_looked_for(self) -> str:
        return f"{self.name} has no spaces or capitals to go by, so keys that are everyday words were not looked for."

    def _said(self, word: str) -> list[Mention]:
        return list(self.sources.text.mentions(re.escape(word), word))

    def _other_names(self, entry: Entry, keys: list[str]) -> Iterator[_OtherName]:
        for pattern in _NICKNAMES:
            for found in pattern.finditer(entry.content[:4000]):
                for name in re.findall(r"[^或和、/“”「」『』\"]{2,}", found[1]):
                    yield _OtherName(name, "a name that its text gives", is_sure=True)
        for key in keys:
            titles = (title for title in _TITLES if key.endswith(title) and len(key) > len(title) + 1)
            name = key.removesuffix(next(titles, ""))
            parts = re.split(r"[・·•\s＝=]", name)
            if len(parts) > 1 or name != key:
                yield from (_OtherName(part, f"from {quoted(key, 30)}", True) for part in parts if len(part) > 1)
            if re.fullmatch(f"[{_HAN}]{{2,5}}", name):
                yield from self._japanese_parts(key, name) if self.name == "Japanese" else _chinese_parts(key, name)

    def _japanese_parts(self, key: str, name: str) -> Iterator[_OtherName]:
        """The surname, which mostly has two characters, and the given name."""
        for part in (name[:2], name[2:]):
            if len(part) > 1 and part != name:
                yield _OtherName(part, f"from {quoted(key, 30)}", self._has_an_honorific(part) or len(name) == 4)

    def _has_an_honorific(self, name: str) -> bool:
        return any(each.after.startswith(_TITLES) for each in self._said(name))

    @cached_property
    def _claims(self) -> dict[str, set[Entry]]:
        """For each key and each other name, the entries that go by it."""
        claims: dict[str, set[Entry]] = {}
        for entry in self.sources.entries:
            keys = plain_keys(entry)
            for name in (*keys, *(name for name, _, _ in self._other_names(entry, keys))):
                claims.setdefault(name, set()).add(entry)
        return claims

    def forms(self, entry: Entry, keys: list[str]) -> Iterator[Form]:
        for name, relation, is_sure in self._other_names(entry, keys):
            if all(other.keys == entry.keys for other in self._claims.get(name, ())):
                mentions = self.sources.missed(entry, self._said(name))
                if not _is_mostly_inside_a_word(mentions):
                    yield Form(name, relation, mentions, is_sure)

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in keys:
            if len(key) <= 2 and key.isalpha() and (advice := self._inside_words(entry, key)):
                yield advice

    def _inside_words(self, entry: Entry, key: str) -> KeyAdvice | None:
        mentions, names = self._said(key), self._other_peoples_names_with(entry, key)
        longer = self._words_around(entry, key, mentions, names)
        is_sure = names.total() >= max(2, 0.1 * len(mentions))
        if not (is_sure or sum(times for _, times in longer) >= 0.2 * len(mentions) > 0):
            return None
        words = (
            *(LongerWord(name, times, is_excluded=True) for name, times in names.most_common()),
            *(LongerWord(word, times, is_excluded=not is_sure) for word, times in longer),
        )
        exclusion = Exclusion(entry, key, words)
        inside = listed(f"{quoted(each.word)} ({each.times:,})" for each in words)
        what = "Those that name other entries are excluded." if is_sure else "Exclude those that mean something else."
        evidence = f"Of the {count(len(mentions), 'hit')} of {quoted(key)}, many are inside {inside}. {what}"
        quotes = quotes_of([each for word in words[:3] for each in self._said(word.word)[:1]])
        times = sum(each.times for each in words if each.is_excluded)
        return KeyAdvice(
            entry, exclusion.changes, evidence, is_sure=is_sure, quotes=quotes, times=times, finding=KEY_INSIDE_WORD,
            is_problem=is_sure and times > 0.5 * len(mentions), exclusion=exclusion,
        )  # fmt: skip

    def _other_peoples_names_with(self, entry: Entry, key: str) -> Counter[str]:
        """The names that hold a short key and are not the entry's own, each with its mentions."""
        names = [
            name
            for name in (*filter(str.isalpha, self._claims), *self._people)
            if key in name and name != key and entry not in self._claims.get(name, ())
        ]
        return Counter({name: times for name in _shortest_of(names) if (times := len(self._said(name)))})

    def _words_around(
        self, entry: Entry, key: str, mentions: list[Mention], names: Counter[str]
    ) -> list[tuple[str, int]]:
        """The commonest words that the key makes with a neighbouring character, outside those names."""
        free = [
            each
            for each in mentions
            if not any(name in each.before[-len(name) :] + key + each.after[: len(name)] for name in names)
        ]
        pairs = Counter(word for each in free for word in (each.before[-1:] + key, key + each.after[:1]))
        least = max(3, (0.04 if len(key) == 1 else 0.3) * len(free))
        own_names = [name for name, owners in self._claims.items() if entry in owners]

        def is_another_word(word: str) -> bool:
            is_a_word = re.fullmatch(f"{_WORD_LETTER}+", word) and word.replace(key, "", 1) not in _PARTICLES
            return bool(is_a_word) and not any(word in name for name in own_names)

        common = [(word, times) for word, times in pairs.most_common() if times >= least and is_another_word(word)]
        return common[:_MOST_LONGER_WORDS]

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        text = self.sources.text
        known = [key for key in (*text.keys, *text.speakers, *new_keys, *self._claims) if len(key) > 1]
        found = [name for name in self._people if not any(key in name or name in key for key in known)]
        return {name: text.whole.count(name) for name in _shortest_of(found)}

    @cached_property
    def _people(self) -> list[str]:
        text = self.sources.text
        if self.name == "Japanese":
            said = Counter(_WITH_AN_HONORIFIC.findall(text.whole))
        else:
            # Whoever speaks is a person, and a surname or a pet ending tells a name from "everyone".
            said = Counter(name for name in _SPEAKER.findall(text.whole) if name[0] in _SURNAMES or name[-1] in "儿兒")
        return [name for name, times in said.items() if times >= 3]

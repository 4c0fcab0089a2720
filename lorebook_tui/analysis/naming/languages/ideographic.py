"""Chinese and Japanese, which have no spaces or capitals. A key matches anywhere, so a name needs no bounds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from lorebook_tui.analysis.naming.chat_text import Mention, quotes_of
from lorebook_tui.analysis.naming.language import (
    FALSE_HIT,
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


class Ideographic(Language):
    @property
    def not_looked_for(self) -> str:
        return f"{self.name} has no spaces or capitals to go by, so keys that are everyday words were not looked for."

    def _said(self, word: str) -> list[Mention]:
        return list(self.sources.text.mentions(re.escape(word), word))

    def _other_names(self, entry: Entry, keys: list[str]) -> Iterator[tuple[str, str, bool]]:
        """Each with its relation to the entry, and whether that leaves no doubt."""
        for found in (found for pattern in _NICKNAMES for found in pattern.finditer(entry.content[:4000])):
            yield from (
                (name, "a name that its text gives", True)
                for name in re.findall(r"[^或和、/“”「」『』\"]{2,}", found[1])
            )
        for key in keys:
            relation = f"from {quoted(key, 30)}"
            name = next(
                (key.removesuffix(title) for title in _TITLES if key.endswith(title) and len(key) > len(title) + 1), key
            )
            parts = re.split(r"[・·•\s＝=]", name)
            if len(parts) > 1 or name != key:
                yield from ((part, relation, True) for part in parts if len(part) > 1)
            if not re.fullmatch(f"[{_HAN}]{{2,5}}", name):
                continue
            double = _DOUBLE_SURNAMES.match(name)
            surname = double[0] if double else name[0] * (name[0] in _SURNAMES)
            if self.name == "Japanese":
                surname = name[:2] * (len(name) > 2)
                yield from (
                    (part, relation, self._has_an_honorific(part) or len(name) == 4)
                    for part in (surname, name[2:])
                    if len(part) > 1
                )
            elif len(name) - len(surname) == 2 and surname:
                yield name[len(surname) :], f"{quoted(key, 30)} without the surname", True
            elif len(name) > 2:
                yield from ((part, relation, False) for part in (name[:2], name[-2:]))
            if surname and self.name == "Chinese":
                yield from ((surname + title, "its surname, with a title", False) for title in _TITLES)

    def _has_an_honorific(self, name: str) -> bool:
        return any(each.after.startswith(_TITLES) for each in self._said(name))

    @cached_property
    def _claims(self) -> dict[str, set[Entry]]:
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
                # If one character nearly always stands before it, the two are another word.
                before = Counter(
                    each.before[-1:] for each in mentions if re.match(_WORD_LETTER, each.before[-1:])
                ).most_common(1)
                is_a_part = len(mentions) > 3 and bool(before) and before[0][1] > 0.6 * len(mentions)
                yield Form(name, relation, mentions * (not is_a_part), is_sure)

    def false_hits(self, entry: Entry, keys: list[str]) -> Iterator[KeyAdvice]:
        for key in (key for key in keys if len(key) <= 2 and key.isalpha()):
            mentions = self._said(key)
            others = [
                name
                for name, owners in self._claims.items()
                if key in name and name != key and entry not in owners and name.isalpha()
            ]
            others += [
                name for name in self._people if key in name and name != key and entry not in self._claims.get(name, ())
            ]
            # Of "林黛玉" and "黛玉", excluding the shorter is enough.
            others = [name for name in others if not any(other in name and other != name for other in others)]
            names = Counter({name: times for name in others if (times := len(self._said(name)))})
            free = [
                each
                for each in mentions
                if not any(name in each.before[-len(name) :] + key + each.after[: len(name)] for name in names)
            ]
            pairs = Counter(word for each in free for word in (each.before[-1:] + key, key + each.after[:1]))
            least = max(3, (0.04 if len(key) == 1 else 0.3) * len(free))
            longer = [
                (word, times)
                for word, times in pairs.most_common()
                if times >= least
                and word != key
                and re.fullmatch(f"{_WORD_LETTER}+", word)
                and word.replace(key, "", 1) not in _PARTICLES
                and not any(word in name for name, owners in self._claims.items() if entry in owners)
            ][:_MOST_LONGER_WORDS]
            is_sure = names.total() >= max(2, 0.1 * len(mentions))
            words = (
                *(LongerWord(*pair, True) for pair in names.most_common()),
                *(LongerWord(*pair, not is_sure) for pair in longer),
            )
            if is_sure or sum(times for _, times in longer) >= 0.2 * len(mentions) > 0:
                exclusion = Exclusion(entry, key, words)
                inside = listed(f"{quoted(each.word)} ({each.times:,})" for each in words)
                what = (
                    "Those that name other entries are excluded."
                    if is_sure
                    else "Exclude those that mean something else."
                )
                evidence = f"Of the {count(len(mentions), 'hit')} of {quoted(key)}, many are inside {inside}. {what}"
                quotes = quotes_of([each for word in words[:3] for each in self._said(word.word)[:1]])
                times = sum(each.times for each in words if each.is_excluded)
                yield KeyAdvice(
                    FALSE_HIT,
                    entry,
                    exclusion.changes,
                    evidence,
                    is_sure,
                    quotes,
                    "key_inside_word",
                    is_sure and times > 0.5 * len(mentions),
                    exclusion,
                    times,
                )

    def names(self, new_keys: Sequence[str]) -> dict[str, int]:
        text = self.sources.text
        known = [key for key in (*text.keys, *text.speakers, *new_keys, *self._claims) if len(key) > 1]
        found = [name for name in self._people if not any(key in name or name in key for key in known)]
        return {
            name: text.whole.count(name)
            for name in found
            if not any(other in name and other != name for other in found)
        }

    @cached_property
    def _people(self) -> list[str]:
        text = self.sources.text
        if self.name == "Japanese":
            said = Counter(_WITH_AN_HONORIFIC.findall(text.whole))
        else:
            # Whoever speaks is a person, and a surname or a pet ending tells a name from "everyone".
            said = Counter(name for name in _SPEAKER.findall(text.whole) if name[0] in _SURNAMES or name[-1] in "儿兒")
        return [name for name, times in said.items() if times >= 3]

"""A step is offered only if it does what it says, and ticked only if the entry keeps what is its own."""

import random

import pytest
from builders import entry, reply, user, user_folder


class Played:
    """A book with one chat, and its plan."""

    def __init__(self, cli, root, entries, told):
        user_folder(root, entries, [*(each for text in told for each in (reply(text), user("…"))), reply()])
        self._cli, self.book = cli, root / "worlds" / "Harbor.json"
        self.plan = cli("tune", self.book, "--json").json
        self.steps = [step for step in self.plan["steps"] if step["kind"] != "cache"]
        self.ticked = [each for step in self.steps if step["recommended"] for each in step["set"]]
        self.offered = [each for step in self.steps for each in step["set"]]

    def fired(self, texts, changes):
        """For each text, the uids that it brings in by itself."""
        flags = [f"--set={each}" for each in (*changes, "recursive=false")]
        typed = [each for text in texts for each in (text, "…")]
        found = self._cli("scan", self.book, "--json", *flags, "--", *typed).json["generations"]
        return [{each["uid"] for each in generation["active"]} for generation in found]


def loose(uid, *keys, **fields):
    return entry(uid, *keys, matchWholeWords=False, **fields)


NAMES = ["We ask Rose for tea.", "The tide rose.", "The sun rose.", "We sit with Rose."]
MAGIC = ["Вот бумаги на столе.", "Его бумаги и магия.", "Эти бумаги были в магистрате."]


@pytest.mark.parametrize(
    ("entries", "told", "hits", "misses"),
    [
        (
            [loose(0, "king")],
            ["I was thinking about it.", "Keep thinking."],
            ["Two kings.", "The king."],
            ["Thinking."],
        ),
        ([loose(0, "ring")], ["He was referring to it.", "Referring to what?"], ["Rings."], ["Referring."]),
        ([entry(0, "маги", comment="Магия")], MAGIC, ["Магия", "о магии", "магический"], ["бумаги"]),
        ([entry(0, "яд", comment="Отрава")], ["Его взгляд был рядом.", "Это ядро рядом."], ["яда", "ядом"], ["ядро"]),
        ([entry(0, "Вера", caseSensitive=True)], ["Мы звали Веру.", "Иду к Вере."], ["Веру"], ["веру"]),
        ([entry(0, "毛孩子", comment="宠物")], ["孩子在家里玩。", "那个孩子来了。"], ["毛孩子"], ["孩子"]),
        (
            [entry(0, "魔法学校", comment="学校")],
            ["これは魔法です。", "あの魔法はすごいですね。"],
            ["魔法学校"],
            ["魔法です"],
        ),
        ([entry(0, "An", "An Lushan", comment="An")], ["It is an egg.", "Take an oar."], ["An"], []),
        ([entry(0, "/dragon(s){1,2}/i, wyrm，drake")], ["A bell."], ["dragons", "wyrm"], []),
        ([entry(0, "Rose", "Tobin", content="Rose keeps the inn.")], NAMES, ["hi tobin", "Rose", "it rose"], []),
        ([entry(0, "Café Noir", comment="Café Noir")], ["We sit in the Café.", "So says the Café."], ["Café Noir"], []),
        (
            [entry(0, "ora", comment="Ora")],
            ["Este în oraș și nu cu noi.", "Un oraș care este pe deal și în vale."] * 4,
            ["ora"],
            [],
        ),
    ],
)
def test_the_ticks_keep_what_is_the_entrys_own(cli, tmp_path, entries, told, hits, misses):
    played = Played(cli, tmp_path, entries, told)
    assert played.fired([*hits, *misses], played.ticked) == [{0}] * len(hits) + [set()] * len(misses)


@pytest.mark.parametrize(
    ("entries", "told", "text", "fires"),
    [
        (
            [entry(0, "ora", comment="Ora")],
            ["Este în oraș și nu cu noi.", "Un oraș care este pe deal."] * 4,
            "oraș",
            False,
        ),
        ([entry(0, "café AND thé", "x")], ["A bell."], "Du thé au café.", True),
        ([entry(0, "élém*")], ["A bell."], "Un élément.", True),
        ([entry(0, "มาร")], ["ฉันสามารถไปได้", "เธอสามารถรอได้", "เราสามารถกินได้"], "สามารถ", False),
        ([entry(0, "말")], ["정말 좋아요.", "정말 그래요."], "정말", False),
        (
            [entry(0, "limitless", "blue", "scar", comment="Limitless")],
            ["A blue sky.", "An old scar."],
            "a scar",
            False,
        ),
    ],
)
def test_an_offered_step_does_what_it_says(cli, tmp_path, entries, told, text, fires):
    played = Played(cli, tmp_path, entries, told)
    assert [bool(played.fired([text], changes)[0]) for changes in ([], played.offered)] == [not fires, fires]


def test_one_new_key_is_not_ticked_for_two_entries(cli, tmp_path):
    entries = [entry(0, "Tobias", content="They call him Inky."), entry(1, "Marla", content="They call her Inky.")]
    played = Played(cli, tmp_path, entries, ["We wake Inky.", "So says Inky."])
    assert (played.ticked, played.offered) == ([], ["Harbor/0.key+=Inky", "Harbor/1.key+=Inky"])


def test_a_name_stays_its_owners_though_another_entry_opens_with_it(cli, tmp_path):
    entries = [
        entry(0, "zorvan quill", comment="Zorvan Quill"),
        entry(1, "zorvan domain", comment="Shadow Garden", content="ZORVAN QUILL's Domain, a garden."),
    ]
    assert Played(cli, tmp_path, entries, ["So says Zorvan."]).offered == ["Harbor/0.key+=Zorvan"]


def test_chinese_is_offered_no_everyday_word(cli, tmp_path):
    entries = [entry(0, "真的假的"), entry(1, "过来一下"), entry(2, "吃饭睡觉")]
    assert Played(cli, tmp_path, entries, ["真的吗？你过来，我们吃饭。"] * 2).offered == []


def test_a_script_that_is_not_judged_is_named(cli, tmp_path):
    assert "Keys in Hebrew" in Played(cli, tmp_path, [entry(0, "דרקון")], ["שלום"]).plan["limits"][0]


def test_steps_that_differ_only_in_their_entry_are_one(cli, tmp_path):
    steps = Played(cli, tmp_path, [entry(uid, f"k{uid}x", constant="false") for uid in range(3)], ["A bell."]).steps
    assert [(step["uid"], step["set"]) for step in steps] == [
        (None, [f"Harbor/{uid}.constant=false" for uid in range(3)])
    ]


def test_every_key_that_check_flags_has_a_step(cli, tmp_path):
    words = "time way day man thing life world house hand night home water room mother money story work place name door"
    played = Played(cli, tmp_path, [entry(uid, word) for uid, word in enumerate(words.split())], ["A bell."])
    flagged = {
        each["uid"] for each in cli("check", played.book, "--json").json["findings"] if each["code"] == "common_key"
    }
    assert len(flagged) == 20
    assert flagged == {step["uid"] for step in played.steps}


def test_examples_are_fit_to_print(cli, tmp_path):
    played = Played(cli, tmp_path, [loose(0, "king"), loose(1, "hit"), loose(2, "itch")], ["A bell."])
    assert "inside everyday words" in str(played.steps)
    assert not any(word in str(played.steps) for word in ("uck", "shit", "bitch"))


def web(size):
    return [entry(uid, f"k{uid}x", content=" ".join(f"k{other}x" for other in range(size))) for uid in range(size)]


def test_a_key_step_says_what_it_does_once_the_flood_is_cured(cli, tmp_path):
    entries = [*web(12), entry(12, "harpoon"), entry(13, "k0x", content="A harpoon.")]
    played = Played(cli, tmp_path, entries, ["At k1x, two harpoons."] * 3)
    cure, step = played.steps
    assert (cure["kind"], cure["recommended"]) == ("hub", True)
    assert (step["gained"], step["once_cured"]["gained"]) == (0, 3)
    assert "3 more entries sent in all" in cli("tune", played.book).out.partition("once the flood is cured")[0]


def test_a_few_hubs_are_the_cure_if_they_save_nearly_as_much(cli, tmp_path):
    entries = [web(12)[0], *(entry(uid, f"k{uid}x") for uid in range(1, 12))]
    assert Played(cli, tmp_path, entries, ["At k0x."] * 3).ticked == ["Harbor/0.preventRecursion=true"]


# By language: words for a filler sentence, and for each key its title, its usual forms and longer words that hold it.
LANGUAGES = {
    "It is the end of that, and you are with us.": [
        ("king", "Kings", "kings king's", "thinking asking kingdom"),
        ("ore", "Ore", "ores", "more shore"),
        ("Rose", "Rose", "Rose's", "rose prose"),
        ("gnoll", "Gnoll", "gnolls", "gnollish"),
        ("Will", "Will Turner", "Will's", "will willow"),
        ("art", "Arts of war", "arts", "heart start"),
    ],
    "Это было вчера, и мы были там.": [
        ("яд", "Яды", "яда ядом яды ядов", "взгляд рядом ядро"),
        ("маги", "Магия", "магии магию магией", "бумаги магистр"),
        ("вал", "Вал", "вала валом валы", "давал валенки"),
        ("Вера", "Вера", "Веры Вере Веру Верой", "вера веру веранда"),
        ("кот", "Кот", "кота коту котов", "который скот"),
    ],
    "El rey y los del monte van con una espada por las calles.": [
        ("sol", "Soles", "soles", "soldado girasol solo"),
        ("mar", "Mar", "mares", "tomar marido"),
    ],
    "我们今天都在这里。": [
        ("玉", "玉佩", "", "宝玉 玉米"),
        ("宝玉", "宝玉", "", "宝玉 宝贝"),
        ("毛孩子", "毛孩子", "", "孩子"),
    ],
    "우리는 오늘 여기에 있어요.": [("말", "말", "말이 말을", "정말 거짓말")],
}


@pytest.mark.parametrize("seed", range(25))
def test_after_the_ticks_every_entry_fires_on_its_title_and_its_keys_forms(cli, tmp_path, seed):
    dice = random.Random(seed)
    filler, words = list(LANGUAGES.items())[seed % len(LANGUAGES)]
    entries, own = [], []
    for uid in range(dice.randint(2, 4)):
        rows = dice.sample(words, min(dice.randint(1, 2), len(words)))
        switches = {
            "matchWholeWords": dice.choice([False, False, None]),
            "caseSensitive": dice.choice([None, None, True]),
        }
        entries.append(entry(uid, *(row[0] for row in rows), comment=rows[0][1], **switches))
        own += [(uid, text) for text in (rows[0][1], *(form for row in rows for form in (row[0], *row[2].split())))]
    said = [word for row in words for word in (row[0], *row[3].split(), *row[3].split())]
    played = Played(
        cli, tmp_path, entries, [f"{filler[:-1]} {dice.choice(said)} {dice.choice(said)}." for _ in range(14)]
    )
    before, after = (played.fired([text for _, text in own], changes) for changes in ([], played.ticked))
    assert any(before)
    assert [pair for pair, old, new in zip(own, before, after, strict=True) if pair[0] in old - new] == []


@pytest.mark.parametrize(("typed", "warns"), [("i ask rose for tea", True), ("I ask Rose for tea.", False)])
def test_needing_a_capital_warns_a_user_who_never_types_it(cli, tmp_path, typed, warns):
    messages = [each for text in NAMES for each in (user(typed), reply(text))]
    user_folder(tmp_path, [entry(0, "Rose", content="She keeps the inn.")], [*messages, user("on"), reply()])
    step = cli("tune", tmp_path / "worlds" / "Harbor.json", "--json").json["steps"][0]
    assert step["set"] == ["Harbor/0.caseSensitive=true"]
    assert (step["recommended"], 'you type "rose"' in step["text"]) == (False, warns)


@pytest.mark.parametrize("include_names", [True, False])
def test_a_speakers_name_is_no_new_key_while_names_are_scanned(cli, tmp_path, include_names):
    messages = [reply("We wake Mira."), user("On."), reply("So says Mira."), user("On."), reply()]
    user_folder(tmp_path, [entry(0, "Mira Zorvath")], messages, scan={"include_names": include_names})
    assert ("key+=Mira" in cli("tune", tmp_path / "worlds" / "Harbor.json", "--json").out) != include_names


@pytest.mark.parametrize(("content", "is_ticked"), [("Вера — дочь старосты.", False), ("Это вера в богов.", True)])
def test_forms_that_are_only_said_in_lower_case_are_not_ticked_for_a_name(cli, tmp_path, content, is_ticked):
    played = Played(cli, tmp_path, [entry(0, "Вера", content=content)], ["Он потерял веру.", "Без веры нельзя."])
    assert (len(played.offered), bool(played.ticked)) == (1, is_ticked)
    assert 'add key "Вер(а|ы|е|у|ой)" (as a regex)' in played.steps[0]["text"]


def test_whole_words_keeps_every_compound_that_the_chats_have(cli, tmp_path):
    told = ["A dragonfly.", "One more dragonfly.", "The dragonlord and a dragonrider."]
    played = Played(cli, tmp_path, [loose(0, "dragon")], told)
    assert played.fired(["dragonlord", "dragonrider", "dragonfly"], played.offered) == [{0}, {0}, set()]


def test_a_key_that_begins_its_title_is_meant_to_hit_longer_words(cli, tmp_path):
    told = ["The necromancer waits.", "A necromancer comes."]
    assert Played(cli, tmp_path, [loose(0, "necro", comment="Necromancy")], told).offered == []


def test_a_floods_cure_spares_the_way_to_an_entry_whose_key_is_a_code(cli, tmp_path):
    towns = [f"town{letter}" for letter in "abcdefgh"]
    entries = [entry(uid, town, content=" ".join(towns)) for uid, town in enumerate(towns)]
    entries += [entry(8, "realm", content="See RULES_REALM."), entry(9, "RULES_REALM")]
    played = Played(cli, tmp_path, entries, ["In towna.", "In townb.", "In townc."])
    assert "Harbor/0.preventRecursion=true" in played.ticked
    assert "Harbor/8.preventRecursion=true" not in played.ticked

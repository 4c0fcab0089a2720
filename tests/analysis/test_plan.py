"""`tune`, and the evidence that it shares with `check`, `suggest` and `usage`."""

import os
import random
import re
from collections import Counter

import pytest
from builders import DEMO, DEMO_BOOK, entry, exchanges, recording, reply, story_of, user, user_folder, write, write_book

from lorebook_tui.analysis.across.effect import Effect
from lorebook_tui.analysis.advice.step import Step
from lorebook_tui.analysis.advice.steps import STEP_KINDS
from lorebook_tui.analysis.naming.chat_text import ChatText

ROSE_TOLD = ["We ask Rose for tea.", "The tide rose.", "The sun rose.", "We sit with Rose.", "The wind rose."]


WORDS = ["ale", "rat", "pirate", "Rose", "rose", "harpoon", "harpoons", "bell", "gull", "Quill", "the", "shore", "ore"]


KEYS = ["ale", "Rose", "harpoon", "bell，gull", "Tobias Quill", "ore", "the", "rat"]


def played(root, entries, told, **options):
    """The model writes each text, and the next reply's scan reads it. Returns the book."""
    messages = [reply("Hello."), *(each for text in (*told, "Mm.") for each in (user("On."), reply(text)))]
    user_folder(root, entries, messages, **options)
    return root / "worlds" / "Harbor.json"


def recommended(plan):
    return [change for step in plan["steps"] if step["recommended"] for change in step["set"]]


ROSE = [entry(0, "Rose", content="Rose keeps the inn."), entry(1, "inn")]


@pytest.mark.parametrize(
    ("entries", "told", "changes"),
    [
        (
            [entry(0, "ore", matchWholeWords=False)],
            ["The shore.", "No more."],
            ["Harbor/0.matchWholeWords=true", "Harbor/0.key+=ores"],
        ),
        ([entry(0, "harpoon")], ["Two harpoons lie there."], ["Harbor/0.key+=harpoons"]),
        ([entry(0, "bell，gull")], ["A bell."], ["Harbor/0.key+=bell,gull", "Harbor/0.key-=bell，gull"]),
        ([entry(0, "Mélisande")], ["We wake Melisande."], ["Harbor/0.key+=Melisande"]),
        ([entry(0, "the", "zither")], ["In the end."], ["Harbor/0.key-=the"]),
        # An everyday word seen once, a name that is one key, a pronoun, and a word that is in another name.
        ([entry(0, "night maiden", "guide")], ["The wind guides you."], []),
        ([entry(0, "Alton, Hampshire")], ["A bell."], []),
        ([entry(0, "Yourself")], ["Look at yourself.", "Help yourself.", "Know Yourself.", "Be Yourself."], []),
        ([entry(0, "Zorvath Keep")], ["We meet Anna Zorvath.", "So says Anna Zorvath."], []),
        # A surname that two could claim, a title, and a rare name in lower case.
        ([entry(0, "Ann Quill"), entry(1, "Tom Quill")], ["We find Quill.", "So says Quill."], []),
        ([entry(0, "Ann Quill"), entry(1, "Quill Hall")], ["We find the Quills.", "So say the Quills."], []),
        ([entry(0, "Sir Tobias")], ["We find Sir Tobias.", "So says Sir Tobias."], []),
        ([entry(0, "Emerald City")], ["To the Emerald City."] * 5 + ["In the City.", "Leave the City."], []),
        ([entry(0, "Captain Orlo", "Orlo")], ["We hail the Captain.", "So says the Captain."], []),
        ([entry(0, "Marrack")], ["We find marrack.", "So says marrack.", "Ask Marrack."], []),
    ],
)
def test_only_what_must_have_been_meant_is_recommended(cli, tmp_path, entries, told, changes):
    assert recommended(cli("tune", played(tmp_path, entries, told), "--json").json) == changes


@pytest.mark.parametrize(
    ("entries", "told", "changes"),
    [
        (ROSE, ROSE_TOLD, ["Harbor/0.caseSensitive=true"]),
        ([entry(0, "Tobias Quill")], ["We find Quill.", "So says Quill."], ["Harbor/0.key+=Quill"]),
        (
            [entry(0, "Tobias", content="The crew calls him Inky.")],
            ["We wake Inky."],
            ["Harbor/0.key+=Inky"],
        ),
        ([entry(0, "margit nightlord")], ["So says Margit."], ["Harbor/0.key+=Margit"]),
        (
            [entry(0, "Percival", content="Percy is the last heir.")],
            ["We wake Percy.", "Ask Percy."],
            ["Harbor/0.key+=Percy"],
        ),
        ([entry(0, "Vex'ahlia")], ["We wake Vex.", "So says Vex."], ["Harbor/0.key+=Vex"]),
    ],
)
def test_a_guess_is_offered_and_never_ticked(cli, tmp_path, entries, told, changes):
    plan = cli("tune", played(tmp_path, entries, told), "--json").json
    assert (recommended(plan), plan["steps"][0]["set"]) == ([], changes)


def test_removing_an_instance_of_the_topic_comes_after_likelier_guesses(cli, tmp_path):
    entries = [
        entry(
            0,
            "Zorvale brew",
            "sake",
            comment="Drinks",
            content="The inns of the north and of the coast all pour a fine, dry sake.",
        ),
        entry(1, "Tobrin", "scar", comment="Tobrin"),
    ]
    book = played(tmp_path, entries, ["We pour the sake.", "More sake.", "And sake.", "An old scar."])
    assert [step["uid"] for step in cli("tune", book, "--json").json["steps"] if step["uid"] is not None] == [1, 0]


def test_a_flood_that_the_budget_hides_is_the_one_problem_and_no_more_budget_is_offered(cli, tmp_path):
    names = " ".join(f"k{uid}x" for uid in range(1, 13))
    rules = entry(0, constant=True, order=200, comment="Rules", content=f"{names} {'Obey. ' * 1500}")
    entries = [rules, *(entry(uid, f"k{uid}x", content="A long tale. " * 100) for uid in range(1, 13))]
    book = played(tmp_path, entries, ["A bell."] * 3, scan={"budget": 50})
    found = cli("check", book, "--json").json["findings"]
    (flood,) = (each for each in found if each["severity"] == "problem")
    assert re.match(r'The constants of "Harbor" take .* The largest: Rules .* budget cuts \d+ entries', flood["text"])
    assert "budget_cut" in {each["code"] for each in found}
    steps = cli("tune", book, "--json").json["steps"]
    assert (steps[0]["kind"], steps[0]["recommended"], "budget" in {step["kind"] for step in steps}) == (
        "hub",
        True,
        False,
    )


@pytest.mark.parametrize(("keyed_words", "is_said"), [(10, True), (2000, False)])
def test_the_plan_leads_with_the_constants_only_if_they_take_most(cli, tmp_path, keyed_words, is_said):
    entries = [entry(0, constant=True, content="Obey. " * 1500), entry(1, "zither", content="Play. " * keyed_words)]
    book = played(tmp_path, entries, ["A zither."] * 9, settings={"max_context": 99_000})
    assert cli("tune", book, "--json").json["lead"].startswith("The constants") == is_said


def test_a_few_keys_in_another_script_are_no_finding(cli, tmp_path):
    book = played(tmp_path, [entry(0, "bell"), entry(1, "gull"), entry(2, "маяк")], ["We row on to the end of it."] * 9)
    assert "other_script" not in {each["code"] for each in cli("check", book, "--json").json["findings"]}


def test_a_language_that_the_chats_are_not_in_gets_no_note(cli, tmp_path):
    book = played(tmp_path, [entry(0, "bell", "ระฆัง", "铃铛")], ["We ring the bell, and that is the end of it."] * 5)
    assert cli("tune", book, "--json").json["limits"] == []


def test_the_figures_are_the_engines_and_the_mended_book_needs_no_more(cli, tmp_path):
    book = played(
        tmp_path,
        [entry(0, "ore", matchWholeWords=False), entry(2, "harpoon")],
        ["The shore.", "No more.", "Two harpoons."],
    )
    plan = cli("tune", book, "--json").json
    assert [(step["kind"], step["gained"], step["lost"]) for step in plan["steps"] if step["recommended"]] == [
        ("false_hit", 0, 2),
        ("missed_form", 1, 0),
    ]
    changes = [f"--set={change}" for change in recommended(plan)]
    for side, flags in (("before", []), ("after", changes)):
        entries = cli("usage", book, "--json", *flags).json["entries"]
        assert plan[side]["tokens"] == sum(each["tokens"] for each in entries)
    assert recommended(cli("tune", book, "--json", *changes).json) == []


def test_findings_suggest_and_the_plan_agree(cli, tmp_path):
    book = played(tmp_path, ROSE, ROSE_TOLD)
    fixes = [each["set"] for each in cli("check", book, "--json").json["findings"] if each["set"]]
    advice = cli("suggest", tmp_path / "chats/Mira/chat.jsonl", "Harbor/0", "-m", 6, "--want", "out", "--json").json
    assert fixes == advice["suggestions"][0]["set"] == cli("tune", book, "--json").json["steps"][0]["set"]


def test_suggest_offers_a_form_of_the_entrys_own_name_and_no_other_word(cli, tmp_path):
    entries = [entry(0, "Bloodhound Family", content="They burn brightly.")]
    chat = user_folder(tmp_path, entries, exchanges("The Bloodhounds smile brightly."))
    found = cli("suggest", chat, "Harbor/0", "-m", -1, "--want", "in", "--json").json["suggestions"]
    assert [each["set"] for each in found] == [["Harbor/0.key=Bloodhound Family,Bloodhounds"]]


def test_with_no_chats_everyday_words_are_named_and_a_numeral_is_not(cli, tmp_path):
    keys = ["Storm", "Mirror", "Blade", "Fire", "IX", "Marrack"]
    entries = [entry(uid, key, matchWholeWords=True) for uid, key in enumerate(keys)]
    steps = cli("tune", write_book(tmp_path / "Book.json", entries), "--json").json["steps"]
    assert sorted(keys[step["uid"]] for step in steps) == ["Blade", "Fire", "Mirror", "Storm"]


def test_names_leave_out_keys_speakers_and_ordinary_words(cli, tmp_path):
    told = ["So on Monday, Mira and Wren met Morgan, Holliday and Orlo.", "Then we left Morgan."] * 4
    told += ["Go to the West, by Baker Street."] * 5 + ["Go to the Palace, by Regent Street."] * 4
    names = cli("tune", played(tmp_path, [entry(0, "Orlo")], told), "--json").json["names"]
    assert [tuple(each.values()) for each in names] == [("Morgan", 8), ("Baker Street", 5), ("Holliday", 4)]


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("灯塔", "我们看见了灯塔，然后回到港口。", "Chinese has no spaces"),
        ("Turm", "Und der Hund ist nicht im Haus.", "frequencies for German"),
        ("등대", "우리는 등대를 보고 항구로 돌아왔다.", "In Korean"),
    ],
)
def test_other_languages_are_told_what_was_not_looked_for(cli, tmp_path, key, text, words):
    book = played(tmp_path, [entry(0, key)], [text] * 9)
    plan = cli("tune", book, "--json").json
    assert (recommended(plan), plan["names"], words in plan["limits"][0]) == ([], [], True)
    assert cli("check", book, "--json").json["limits"] == plan["limits"]


def test_cost_goes_to_the_entry_that_alone_brought_it_in(cli, tmp_path):
    entries = [entry(0, "bell", content="A gull."), entry(1, "gull", content="x" * 335)]
    usage = cli("usage", played(tmp_path, entries, ["A bell.", "A bell and a gull."]), "--json").json["entries"]
    bell, gull = sorted(usage, key=lambda each: each["uid"])
    assert bell["caused_tokens"] == bell["tokens"] + gull["tokens"] // 2
    assert gull["caused_tokens"] == gull["tokens"] == 200


def test_a_cache_break_is_a_change_in_the_text(cli):
    chat = recording("cache-breaks")
    assert cli("usage", chat, "--json").json["cache_breaks"] == 4


def test_moving_lore_to_depth_is_offered_and_shows_in_compare(cli, tmp_path):
    book = played(tmp_path / "user", [entry(0, "zither")], ["A zither.", "No."] * 5)
    (step,) = cli("tune", book, "--json").json["steps"]
    assert (step["kind"], step["recommended"], step["set"]) == (
        "cache",
        False,
        ["Harbor/0.position=4", "Harbor/0.depth=1"],
    )
    moved = write_book(tmp_path / "Harbor.json", [entry(0, "zither", position=4)])
    assert cli("compare", book, moved, "--json").json["cache_breaks"] == {"old": 10, "new": 0}


def test_the_cache_step_names_the_other_book_that_breaks_it_as_often(cli, tmp_path):
    book = played(tmp_path, [entry(0, "zither")], ["A zither.", "No."] * 5)
    other = write_book(tmp_path / "worlds" / "Music.json", [entry(0, "zither")])
    (step,) = cli("tune", book, "--json", "--lorebook", book, "--lorebook", other).json["steps"]
    assert step["kind"] == "cache"
    assert step["text"].endswith("need the same step: Music (10).")


def test_a_change_deep_in_a_text_is_shown_where_it_is(cli, tmp_path):
    text = "The harbour lies under the cliff, where the fleet is laid up for the winter, and the nets are mended."
    old, new = (
        write_book(tmp_path / name / "Harbor.json", [entry(0, "net", content=text + more)])
        for name, more in (("old", ""), ("new", " Gulls follow."))
    )
    assert 'from "...are mended." to "...are mended. Gulls follow."' in " ".join(cli("compare", old, new).out.split())


def test_a_long_script_says_how_to_keep_it_quick(cli, tmp_path):
    book = write_book(tmp_path / "Book.json", [entry(uid, "bell") for uid in range(12)])
    for length, is_warned in ((1, False), (12, True)):
        changes = (f"--set=Book/{uid}.sticky=3" for uid in range(length))
        assert ("open another book" in cli("patch", book, "--script", *changes).err) == is_warned


def test_what_is_shared_holds_nothing_of_the_chat_and_cannot_close_its_block(cli, tmp_path):
    entries = [entry(uid, f"zither{'abcdefgh'[uid % 8] * (1 + uid // 8)}", comment="```x" * 9) for uid in range(40)]
    told = " ".join(f"SECRET {each['key'][0]}s" for each in entries)
    book = played(tmp_path, [entry(40, "bell", comment="``` Wren"), *entries], [told, "A SECRET bell rings."])
    chat = tmp_path / "chats" / "Mira" / "chat.jsonl"
    for result in (cli("tune", book, "--share"), cli("why", chat, "Harbor/40", "-m", -1, "--share")):
        assert len(result.out) <= 2000
        assert result.out.count("```") == 2
        assert not re.search(f"SECRET|Wren|rings|{tmp_path.name}", result.out)


def test_the_demos_plan_can_be_shared(cli):
    assert "Whole Words" in cli("tune", DEMO_BOOK, "--share").out
    assert "Sticky" in cli("why", DEMO, "The Teeth", "-m", 18, "--share").out


def test_a_step_quotes_the_chat_and_a_shared_plan_does_not(cli, tmp_path):
    book = played(tmp_path, [entry(0, "margit nightlord")], ["It is dark. So says Margit to us. We run."])
    assert cli("tune", book, "--json").json["steps"][0]["quotes"] == ["So says «Margit» to us."]
    assert "So says" not in cli("tune", book, "--share").out


def test_a_flood_is_one_problem_and_the_plan_leads_with_the_whole_book(cli, tmp_path):
    entries = [entry(uid, f"k{uid}x", content=" ".join(f"k{other}x" for other in range(12))) for uid in range(12)]
    book = played(tmp_path, entries, [f"At k{uid}x." for uid in range(12)])
    assert [each["severity"] for each in cli("check", book, "--json").json["findings"] if each["code"] == "flood"] == [
        "problem"
    ]
    first = cli("tune", book, "--json").json["steps"][0]
    assert (first["kind"], first["set"], first["recommended"], first["tokens"] < 0) == (
        "hub",
        ["Harbor/*.preventRecursion=true"],
        True,
        True,
    )


def test_a_flood_from_one_entry_is_cured_there(cli, tmp_path):
    hub = entry(20, "zither", content=" ".join(f"k{uid}x" for uid in range(12)))
    book = played(tmp_path, [*(entry(uid, f"k{uid}x") for uid in range(12)), hub], ["A zither."] * 3)
    assert cli("tune", book, "--json").json["steps"][0]["set"] == ["Harbor/20.preventRecursion=true"]


def test_the_cure_for_a_flood_spares_the_way_to_an_entry_that_needs_recursion(cli, tmp_path):
    named = " ".join(f"k{uid}x" for uid in range(11))
    entries = [entry(uid, f"k{uid}x", content=named + " secret" * (uid == 10)) for uid in range(11)]
    entries.append(entry(11, "secret", delayUntilRecursion=True))
    book = played(tmp_path, entries, [f"At k{uid}x." for uid in range(10)])
    changes = cli("tune", book, "--json").json["steps"][0]["set"]
    assert changes == [f"Harbor/{uid}.preventRecursion=true" for uid in range(12) if uid != 10]


def test_a_step_that_only_saves_tokens_stays_with_many_replies():
    effect = Effect(replies=600, old_tokens=Counter(Harbor=9), new_tokens=Counter(Harbor=5))
    step = Step(("Harbor", 0), (), "", "", effect=effect)
    assert STEP_KINDS["false_hit"].keep([step, step._replace(effect=Effect(replies=600))], "Harbor") == [step]


@pytest.mark.parametrize("seed", range(12))
def test_every_step_and_the_ticked_ones_together_equal_compare(cli, tmp_path, seed):
    dice = random.Random(seed)
    entries = [
        entry(uid, *dice.sample(KEYS, 2), content=" ".join(dice.choices(WORDS, k=3)), sticky=dice.choice([0, 3]))
        | dice.choice([{}, {"keysecondary": ["rat"], "selective": True, "selectiveLogic": 2}])
        for uid in range(4)
    ]
    told = ["The pirate drinks ale.", *("So " + " ".join(dice.choices(WORDS, k=4)) + "." for _ in range(8))]
    book = played(tmp_path, entries, told, scan={"match_whole_words": seed % 2 == 0})
    plan = cli("tune", book, "--json").json

    def compared(changes):
        return cli("compare", book, "--json", *(f"--set={each}" for each in changes)).json

    assert plan["steps"]
    for step in plan["steps"]:
        effect = compared(step["set"])
        moved = [sum(each[side] for each in effect["entries"]) for side in ("gained", "lost")]
        assert [*moved, effect["tokens"]["new"] - effect["tokens"]["old"]] == [
            step["gained"],
            step["lost"],
            step["tokens"],
        ]
    ticked = [step["set"] for step in plan["steps"] if step["recommended"]]
    for order in (ticked, ticked[::-1]) if ticked else ():
        effect = compared(each for changes in order for each in changes)
        assert {name: effect[name]["new"] for name in plan["after"]} == plan["after"]


def test_compare_names_a_changed_setting_and_an_ai_dungeon_list_is_read(cli, tmp_path):
    out = cli("compare", played(tmp_path, ROSE, ROSE_TOLD), "--set", "depth=0").out
    assert ("Scan Depth 0" in out, "No entry differs" in out) == (True, False)
    listed = write(tmp_path / "list.json", [{"keys": "bell, gong", "entry": "It rings."}])
    assert len(cli("scan", listed, "A gong.", "--json").json["generations"][0]["active"]) == 1


def book_in(root):
    return root / "worlds" / "Harbor.json"


def test_removing_the_key_that_misfired_goes_before_a_smaller_scan_depth(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "zither", "guide")], [reply("We guide you."), user("On."), reply()])
    found = cli("suggest", chat, "Harbor/0", "-m", 2, "--want", "out", "--json").json["suggestions"]
    assert [each["set"] for each in found] == [["Harbor/0.key=zither"], ["Harbor/0.scanDepth=1"]]


def test_no_step_is_for_an_entry_that_shares_its_uid(cli, tmp_path):
    user_folder(tmp_path, [entry(0, "harpoon"), entry(0, "zither")], exchanges("Two harpoons."))
    assert cli("tune", book_in(tmp_path), "--json").json["steps"] == []


def test_advice_reads_the_newest_chats_when_there_are_too_many(tmp_path):
    total = ChatText(5)
    for word in ["oldest", "newest", "middle"]:
        chat = user_folder(tmp_path / word, [], [user(word)])
        os.utime(chat, ({"oldest": 1, "newest": 3, "middle": 2}[word],) * 2)
        total.merge(ChatText.of(story := story_of(chat), story.chat.messages))
    assert total.whole == "newest"

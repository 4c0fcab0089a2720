"""The reading of which words name which entry, and its proof, asked directly. Each threshold has both its sides."""

import pytest
from builders import entry, replay_of, reply, user, user_folder

from lorebook_tui.analysis.naming.chat_text import ChatText
from lorebook_tui.analysis.naming.language import misfires
from lorebook_tui.analysis.naming.reading import Reading
from lorebook_tui.analysis.what_if.changes import make_change
from lorebook_tui.analysis.what_if.key_changes import adding_keys, replacing_keys


@pytest.fixture
def read(tmp_path):
    def reading_and_first_entry(entries, *told):
        replay = replay_of(user_folder(tmp_path, entries, [*map(reply, told), user("On."), reply()]))
        story = replay.story
        reading = Reading(replay.generations[-1].context, ChatText.of(story, story.chat.messages))
        return reading, story.entries["Harbor", 0]

    return reading_and_first_entry


@pytest.mark.parametrize(
    ("key", "told", "form", "guesswork"),
    [
        ("lantern", "The lanterns swing.", "lanterns", "NONE"),
        ("Mélisande", "We wake Melisande.", "Melisande", "NONE"),
        ("sun-stone", "We lift the sun stone.", "sun stone", "NONE"),
        ("d-rank", "We drank it.", "drank", "FAINT"),
        ("guide", "The wind guides you.", "guides", "FAINT"),
        ("barrels", "We lift the barrel.", "barrel", "OF_A_WORD"),
        ("Jorrvaskr", "We reach jorvaskr.", "Jorvaskr", "OF_A_NAME"),
        ("Japan Crisis Arc", "We fly to Japan.", "Japan", "OF_A_NAME"),
        ("grey armour", "She wears grey armor.", "grey armor", "OF_A_NAME"),
        ("theater", "We go to the theatre.", "theatre", "OF_A_NAME"),
        ("The Iron Fleet", "We see an Iron Fleet ship.", "Iron Fleet", "OF_A_NAME"),
        ("김민준", "민준이 왔다.", r"/(?<!\p{L})민준/u", "OF_A_NAME"),
    ],
)
def test_the_kind_of_a_form_decides_how_much_of_a_guess_it_is(read, key, told, form, guesswork):
    reading, first = read([entry(0, key, comment="")], told)
    assert [(each.key, each.guesswork.name) for each in reading.forms(first)][:1] == [(form, guesswork)]


def test_a_plural_that_is_another_entrys_key_is_a_guess(read):
    reading, first = read([entry(0, "harpoon"), entry(1, "harpoons")], "Two harpoons lie there.")
    assert [(each.key, each.guesswork.name) for each in reading.forms(first)] == [("harpoons", "OF_A_NAME")]


@pytest.mark.parametrize(("false_hits", "hits", "expected"), [(1, 1, False), (2, 20, True), (2, 21, False)])
def test_a_key_misfires_from_two_false_hits_that_are_a_tenth_of_all(false_hits, hits, expected):
    assert misfires(false_hits, hits) == expected


@pytest.mark.parametrize(
    ("fields", "changes", "is_harmless"),
    [
        ({"key": ["Zorvath"]}, lambda first: adding_keys(first, ["Zorv"]), True),
        ({"key": ["Zorvath"]}, lambda first: adding_keys(first, ["house"]), False),
        ({"key": ["house"]}, lambda first: adding_keys(first, ["houses"]), True),
        ({"key": ["Zorvath"], "caseSensitive": True}, lambda first: adding_keys(first, ["/Zorvath/i"]), False),
        ({"key": ["Rose", "Anna"]}, lambda first: [make_change(first, "caseSensitive", True)], False),
        ({"key": ["Rose"]}, lambda first: [make_change(first, "caseSensitive", True)], True),
        (
            {"key": ["king"], "matchWholeWords": False},
            lambda first: [make_change(first, "matchWholeWords", True)],
            False,
        ),
        ({"key": ["Rose", "inn"], "comment": "Rose"}, lambda first: [replacing_keys(first, ["Rose"])], False),
        ({"key": ["Rose", "inn"], "comment": "The inn"}, lambda first: [replacing_keys(first, ["Rose"])], True),
    ],
)
def test_a_change_is_harmless_only_if_the_entry_keeps_its_own_and_gains_no_everyday_word(
    read, fields, changes, is_harmless
):
    reading, first = read([entry(0, **fields)], "We walk on and on.")
    assert reading.trial(first, changes(first)).is_harmless(["Rose"]) == is_harmless


def test_a_change_that_does_not_mend_its_quotes_has_none(read):
    reading, first = read([entry(0, "Cafeteria")], "We sit in the Café today.")
    mentions = reading.sources.text.of_word("Café")
    dead, working = (reading.trial(first, adding_keys(first, [key])) for key in (r"/\bCafé\b/", "Café"))
    assert dead.quotes(mentions, are_misses=True) is None
    assert list(map(str, working.quotes(mentions, are_misses=True))) == ["We sit in the «Café» today."]

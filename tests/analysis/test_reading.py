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
    ("key", "told", "form", "is_sure"),
    [
        ("lantern", ["The lanterns swing."], "lanterns", False),
        ("lantern", ["The lanterns swing.", "Two lanterns burn."], "lanterns", True),
        ("Jorrvaskr", ["We reach jorvaskr."], "Jorvaskr", True),
        ("Jorrvaskr", ["We reach Jorvaskr."], "Jorvaskr", False),
        ("Iron Cathedral", ["We see the Cathedral."], "Cathedral", True),
        (
            "Iron Cathedral",
            ["We see the Cathedral.", "A cathedral.", "Any cathedral."],
            r"/(?<!\p{L})Cathedral(?!\p{L})/u",
            False,
        ),
        ("김민준", ["민준이 왔다."], r"/(?<!\p{L})민준/u", False),
    ],
)
def test_a_form_is_sure_only_with_enough_evidence(read, key, told, form, is_sure):
    reading, first = read([entry(0, key, comment="")], *told)
    assert [(each.key, each.is_sure) for each in reading.forms(first)][:1] == [(form, is_sure)]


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

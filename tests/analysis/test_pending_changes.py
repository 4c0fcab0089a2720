"""The life of a pending change, in worked examples.

A change is tried here, copied to SillyTavern, and has arrived once a file that was read without fault has all of its
fields. It is dropped if it is undone, if a new copy replaces the plan that it came from, or if its entry is gone.
"""

import json

import pytest
from builders import entry, exchanges, story_of, user_folder, write, write_book

from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.identity import is_same_entry
from lorebook_tui.analysis.what_if.patch import without_steps
from lorebook_tui.analysis.what_if.pending import PendingChanges
from lorebook_tui.models.entry import Entry

VIOL = entry(0, "viol", "music", comment="Viol", content="A viol hangs over the fire, and nobody plays it.")
HARP = entry(0, "harp", "music", comment="Harp", content="A harp hangs over the fire, and nobody plays it.")
LUTE = entry(1, "lute", comment="Lute", content="The lute has lost a string.", useProbability=False)


class Desk:
    """A user folder, and the changes that are pending in it."""

    def __init__(self, folder):
        self.folder, self.pending = folder, PendingChanges()
        self.chat = user_folder(folder, [VIOL, LUTE], exchanges("Music."), {"depth": 5})
        self.story = story_of(self.chat)

    def changes(self, *flags):
        return parse_changes(flags, self.story)

    def try_out(self, *flags):
        self.pending.try_out(self.changes(*flags), self.story)

    def copy(self):
        self.pending.note_copy(self.pending.outgoing(self.story)[0], self.story)

    def copy_a_plan(self, *flags):
        self.pending.put_forward(self.changes(*flags), self.story)
        self.pending.note_copy(self.pending.outgoing(self.story, with_the_plan=True)[0], self.story, has_the_plan=True)

    def read_again(self):
        """Gives what the user is told."""
        self.story = story_of(self.chat)
        return self.pending.see(self.story)

    def sillytavern_saves(self, *entries):
        write_book(self.folder / "worlds" / "Harbor.json", entries)
        return self.read_again()

    @property
    def to_go(self):
        """The fields that the next copy would set."""
        return [(edit.field.name, edit.new) for edit in self.pending.outgoing(self.story)[0]]

    @property
    def news(self):
        arrival = self.pending.arrival_in(self.story)
        return arrival and arrival.sentence


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_change_is_tried_then_copied_and_then_arrives(desk):
    desk.try_out("Viol.sticky=4")
    assert desk.pending.not_taken_out == list(desk.changes("Viol.sticky=4"))
    desk.copy()
    assert (desk.pending.not_taken_out, desk.news, desk.to_go) == ([], None, [("sticky", 4)])
    desk.sillytavern_saves(VIOL | {"sticky": 4}, LUTE)
    assert (desk.news, desk.to_go, desk.pending.tried) == ("1 change is in SillyTavern now.", [], ())


def test_a_change_has_not_arrived_until_its_side_switch_has(desk):
    desk.try_out("Lute.probability=50")
    assert desk.to_go == [("probability", 50), ("useProbability", True)]
    desk.sillytavern_saves(VIOL, LUTE | {"probability": 50})
    assert (desk.news, desk.to_go) == (None, [("useProbability", True)])
    desk.sillytavern_saves(VIOL, LUTE | {"probability": 50, "useProbability": True})
    assert desk.news == "1 change is in SillyTavern now."
    way_back = without_steps(desk.story.books["Harbor"], desk.pending.arrival_in(desk.story).steps)
    assert (way_back.entries[1].probability, way_back.entries[1].uses_probability) == (100, False)


def test_what_stands_in_for_damaged_settings_is_no_arrival(desk):
    settings = json.loads((desk.folder / "settings.json").read_bytes())
    desk.try_out("depth=2")
    write(desk.folder / "settings.json", b'{"username": "Wr')
    desk.read_again()
    assert (desk.story.setup.scan.depth, desk.news) == (2, None)
    write(desk.folder / "settings.json", settings)
    desk.read_again()
    assert desk.to_go == [("depth", 2)]


def test_a_damaged_book_drops_nothing(desk):
    desk.try_out("Viol.sticky=4")
    write(desk.folder / "worlds" / "Harbor.json", b"{")
    assert desk.read_again() == ""
    desk.sillytavern_saves(VIOL, LUTE)
    assert desk.to_go == [("sticky", 4)]


def test_a_change_is_dropped_when_another_entry_takes_the_uid_though_they_share_a_key(desk):
    desk.try_out("Viol.disable=true")
    assert desk.sillytavern_saves(HARP, LUTE) == '"Viol" is gone from the book, so what was pending for it is dropped.'
    assert desk.to_go == []


@pytest.mark.parametrize("edit", [{"comment": "Fiddle"}, {"content": "Burnt.", "key": ["ash"]}])
def test_a_change_stays_with_an_entry_that_keeps_its_title_or_its_text(desk, edit):
    desk.try_out("Viol.disable=true")
    assert (desk.sillytavern_saves(VIOL | edit, LUTE), desk.to_go) == ("", [("disable", True)])


def test_a_change_can_make_its_entry_unlike_itself(desk):
    desk.try_out("Viol.comment=Ash", "Viol.content=Burnt.")
    assert desk.sillytavern_saves(VIOL | {"comment": "Ash", "content": "Burnt."}, LUTE) == ""
    assert desk.news == "2 changes are in SillyTavern now."


@pytest.mark.parametrize("is_copied", [True, False])
def test_a_plan_that_was_never_pasted_is_neither_counted_nor_sent_again(desk, is_copied):
    desk.copy_a_plan("Viol.preventRecursion=true", "Lute.key+=lutes")
    desk.try_out("Viol.preventRecursion=true")
    if is_copied:
        desk.copy()
    desk.sillytavern_saves(VIOL | {"preventRecursion": True}, LUTE)
    assert (desk.news, desk.to_go) == ("1 change is in SillyTavern now.", [])


def test_the_rest_of_a_plan_that_arrived_in_part_becomes_a_what_if(desk):
    desk.copy_a_plan("Viol.sticky=4", "Lute.sticky=6")
    assert desk.pending.tried == ()
    desk.sillytavern_saves(VIOL | {"sticky": 4}, LUTE)
    assert (desk.news, desk.to_go) == ("1 of 2 changes arrived.", [("sticky", 6)])
    desk.sillytavern_saves(VIOL | {"sticky": 4}, LUTE | {"sticky": 6})
    assert desk.news == "2 changes are in SillyTavern now."


def test_a_change_that_was_taken_back_in_sillytavern_is_no_longer_called_applied(desk):
    desk.try_out("Viol.sticky=4")
    desk.sillytavern_saves(VIOL | {"sticky": 4}, LUTE)
    desk.sillytavern_saves(VIOL, LUTE)
    assert (desk.news, desk.to_go) == (None, [])


def test_a_later_change_to_a_field_takes_over_until_it_is_undone(desk):
    desk.try_out("Viol.order=7")
    desk.try_out("Viol.order=100")
    desk.read_again()
    assert (desk.news, desk.to_go, desk.pending.not_taken_out) == (None, [], [])
    desk.pending.undo(desk.story)
    assert desk.to_go == [("order", 7)]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ({"content": "灯塔守护人每天黄昏点亮大灯"}, {"content": "灯塔守护人每天黄昏都点亮大灯"}, True),
        ({"content": "灯塔守护人每天黄昏点亮大灯"}, {"content": "港口的钟声在清晨响起三次"}, False),
        ({"key": ["music"], "content": "A viol."}, {"key": ["music"], "content": "Drums of war."}, False),
        ({"key": ["viol"]}, {"key": ["viol"], "sticky": 4}, True),
        ({"key": ["viol", "music"]}, {"key": ["harp", "music"]}, False),
    ],
)
def test_an_entry_without_a_title_goes_by_its_text(old, new, is_same):
    assert is_same_entry(Entry("Harbor", 0, old), Entry("Harbor", 0, new)) == is_same

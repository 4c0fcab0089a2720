"""Lorebooks and cards in every shape."""

import io
import json
import zipfile

import pytest
from builders import entry, exchanges, png, story_of, user_folder, write, write_book

from lorebook_tui.loading.books.lorebooks import read_any_book
from lorebook_tui.loading.files import limits

CARD_ENTRY = {
    "id": 4, "keys": ["bell"], "comment": "Bell", "content": "Brass.", "enabled": True, "insertion_order": 7,
    "position": "before_char", "extensions": {"sticky": 3, "scan_depth": 5, "prevent_recursion": True},
}  # fmt: skip
CARD = {"spec": "chara_card_v3", "data": {"name": "Mira", "character_book": {"entries": [CARD_ENTRY]}}}
NOVELAI = {
    "lorebookVersion": 4,
    "entries": [
        {
            "keys": ["bell"],
            "displayName": "Bell",
            "text": "Brass.",
            "enabled": True,
            "contextConfig": {"budgetPriority": 7},
        }
    ],
}
NATIVE = entry(4, "bell", comment="Bell", content="Brass.", order=7)


def charx(card):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", card)
    return packed.getvalue()


SHAPES = {
    "object.json": {"entries": {"9": NATIVE}, "originalData": {"entries": []}},
    "array.json": {"entries": [NATIVE]},
    "v2.json": {**CARD, "spec": "chara_card_v2"},
    "v2.png": png(Chara=CARD),
    "v3.png": png(chara={"data": {"character_book": {"entries": []}}}, ccv3=CARD),
    "card.charx": charx(json.dumps(CARD)),
    "behind-a-jpeg.charx": b"\xff\xd8\xff\xe0 picture" + charx(json.dumps(CARD)),
    "bare.json": {"entries": [CARD_ENTRY]},
    "alone.json": {"spec": "lorebook_v3", "data": {"entries": [CARD_ENTRY]}},
    "novelai.lorebook": NOVELAI,
    "novelai.png": png(naidata=NOVELAI),
    "agnai.json": {
        "kind": "memory",
        "entries": [{"keywords": ["bell"], "name": "Bell", "entry": "Brass.", "weight": 7, "enabled": True}],
    },
    "risu.json": {"type": "risu", "data": [{"key": "bell", "comment": "Bell", "content": "Brass.", "insertorder": 7}]},
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_through_lorebook(cli, tmp_path, name):
    chat, book = user_folder(tmp_path, [], exchanges("A bell.")), write(tmp_path / name, SHAPES[name])
    result = cli("export", chat, "-m", 2, "--lorebook", book)
    (found,) = result.json["activeLorebookEntries"]
    fields = [found[field] for field in ("world", "comment", "key", "content", "order", "position")]
    assert (fields, result.err) == ([book.stem, "Bell", ["bell"], "Brass.", 7, 0], "")
    assert found["uid"] == (0 if name.startswith(("novelai", "agnai", "risu")) else 4)


def test_card_entries_map_as_sillytavern_imports_them(tmp_path):
    entries = [{**CARD_ENTRY, "content": "Overwritten."}, CARD_ENTRY, {"keys": ["fog"], "position": "after_char"}]
    fog, bell = read_any_book(write(tmp_path / "book.json", {"entries": entries}), []).entries
    assert (bell.content, bell.sticky, bell.scan_depth, bell.prevent_recursion) == ("Brass.", 3, 5, True)
    assert (fog.uid, fog.disabled, fog.fields["position"]) == (2, True, 1)


def test_entries_come_in_javascripts_key_order(tmp_path):
    stored = {key: entry(key) for key in ("b", "4294967295", "10", "01", "9")}
    book = read_any_book(write(tmp_path / "book.json", {"entries": stored}), [])
    assert [item.uid for item in book.entries] == ["9", "10", "b", "4294967295", "01"]


def test_loose_types_are_read_as_sillytavern_reads_them_and_pointed_out(cli, tmp_path):
    entries = [
        entry(0, "bell", sticky="3", role=None, characterFilter=None, content=None),
        entry(1, key="bell"),
        entry(2, "bell", disable="false"),
        entry(3, "bell", keysecondary=["night"], probability=0),
        "junk",
    ]
    result = cli("replay", user_folder(tmp_path, entries, exchanges("A bell.", "On.")), "--json")
    assert [[item["uid"] for item in each["active"]] for each in result.json["generations"]] == [[0, 2, 3], [0]]
    assert all(words in result.err for words in ('uid 1: "key" is not a list', "skipped entry 4"))


def test_a_bare_book_in_worlds_has_no_keys(tmp_path):
    chat = user_folder(tmp_path, [CARD_ENTRY], exchanges("A bell."))
    story = story_of(chat)
    assert [item.keys for item in story.entries.values()] == [()]
    assert "--lorebook converts it" in story.warnings[0]


def test_an_unlinked_embedded_book_is_pointed_out_and_not_scanned(tmp_path):
    story = story_of(user_folder(tmp_path, [], exchanges("A bell."), card=CARD["data"]))
    assert story.entries == {}
    assert "never scans it" in story.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("book.json", b'{"entries": {\n"0": {,}}}', "book.json, line 2: not valid JSON"),
        ("book.json", b"{}", "not a lorebook"),
        ("book.json", b'{"entries":[{"x":' + b"[" * 200 + b"]" * 200 + b"}]}", "nested deeper"),
        ("v1.json", {"name": "Mira", "first_mes": "Hi."}, "holds no lorebook"),
        ("photo.png", png(), "no character card"),
        ("cut.charx", charx("{}")[10:], "damaged"),
    ],
    ids=range(6),
)
def test_a_named_book_that_cannot_be_read_is_refused(cli, tmp_path, name, content, words):
    chat = user_folder(tmp_path, [], exchanges("On."))
    assert words in cli("replay", chat, "--lorebook", write(tmp_path / name, content)).refusal()


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("UNPACKED_CARD_BYTES", "card.charx"),
        ("UNPACKED_CARD_BYTES", "v3.png"),
        ("ENTRIES_PER_BOOK", "bare.json"),
        ("VALUES", "bare.json"),
    ],
)
def test_limits(cli, tmp_path, monkeypatch, limit, name):
    chat = write(tmp_path / "chat.jsonl", b'{"mes":"Hello."}')
    monkeypatch.setattr(limits, limit, 0 if limit == "ENTRIES_PER_BOOK" else 3)
    refusal = cli("replay", chat, "--lorebook", write(tmp_path / name, SHAPES[name])).refusal()
    assert name in refusal
    assert "limit" in refusal


def test_a_position_may_be_written_with_a_point_but_not_as_text(tmp_path):
    warnings = []
    book = read_any_book(write_book(tmp_path / "Book.json", [entry(0, position=1.0), entry(1, position="1")]), warnings)
    assert [each.position for each in book.entries] == [1, None]
    assert "never inserted" in " ".join(warnings)

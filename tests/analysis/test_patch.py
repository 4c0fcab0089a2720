import json
import random
import re

import pytest
from builders import entry, user_folder, write, write_book

from lorebook_tui.analysis.what_if.assignments import parse_change
from lorebook_tui.analysis.what_if.script import list_for_script, quoted_for_script
from lorebook_tui.loading.opening import Request, open_book

PIECES = ["\\", '"', "{", "}", "{{char}}", "|", "||", " | /echo x", "\n", " ", "a", "é", "😀", ":}", "<", ",", "'", "]"]


def some_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 8)))


def read_quoted(source):
    """The value, and what follows its closing quote, by the rules of strict escaping."""
    closing = next(found for found in re.finditer(r'(\\*)"', source[1:]) if len(found[1]) % 2 == 0)
    body = source[1 : closing.end()]
    assert not re.search(r"(?<!\\)[{}]", body), "a bare brace could start a macro"
    value = re.sub(r'(\\*)("|\Z)', lambda found: found[1][: len(found[1]) // 2] + found[2], body)
    return re.sub(r"\\([{}])", r"\1", value), source[closing.end() + 1 :]


def test_quoted_text_stays_one_value_or_is_left_to_a_step():
    rng, kept = random.Random(1), 0
    for text in (some_text(rng) for _ in range(3000)):
        if spelled := quoted_for_script(text):
            kept += 1
            assert read_quoted(spelled + " || next") == (text, " || next")
        else:
            assert re.search(r"\\[{}|]", text)
    assert kept > 2000


def test_a_list_holds_nothing_that_a_script_acts_on():
    rng = random.Random(2)
    for keys in ([some_text(rng) for _ in range(rng.randint(0, 3))] for _ in range(1000)):
        spelled = list_for_script(keys)
        assert json.loads(spelled) == keys
        assert not re.search(r"[{}|<\n]|\\[^u]", spelled)


@pytest.fixture
def book(tmp_path):
    entries = [entry(0, "bell", sticky=0, matchWholeWords=None, probability=100, useProbability=False, own="kept")]
    user_folder(tmp_path / "tavern", entries, [])
    return tmp_path / "tavern" / "worlds" / "Harbor.json"


def test_a_script_sets_what_it_safely_can_and_names_the_rest(cli, book):
    changes = ["Harbor/0.sticky=4", "Harbor/0.probability=50", "Harbor/0.matchWholeWords=false", "depth=5"]
    result = cli("patch", book, "--script", *(f"--set={change}" for change in changes))
    assert [line for line in result.out.splitlines() if not line.startswith("/getentryfield")] == [
        "/parser-flag STRICT_ESCAPING on ||",
        '/setentryfield file="Harbor" uid=0 field=sticky 4 ||',
        '/setentryfield file="Harbor" uid=0 field=probability 50 ||',
        '/setentryfield file="Harbor" uid=0 field=useProbability true ||',
        '/echo severity=success "lorebook-tui made 3 changes."',
    ]
    assert all(step in result.err for step in ("set Whole Words to No (now Use global)", "Set Scan Depth to 5"))


def test_a_copy_differs_in_the_changed_fields_only(cli, book, tmp_path):
    assert cli("patch", book, "--set", "Harbor/0.key+=gull", "-o", tmp_path / "copy.json").status == 0
    expected = json.loads(book.read_bytes())
    expected["entries"]["0"]["key"] = ["bell", "gull"]
    assert json.loads((tmp_path / "copy.json").read_bytes()) == expected


def test_a_foreign_book_is_copied_in_sillytaverns_format(cli, tmp_path):
    card = {"spec": "chara_card_v2", "data": {"character_book": {"entries": [{"keys": ["bell"], "content": "Brass."}]}}}
    cli("patch", write(tmp_path / "Card.json", card), "--set", "Card/0.sticky=3", "-o", tmp_path / "copy.json")
    copied = json.loads((tmp_path / "copy.json").read_bytes())["entries"]["0"]
    assert (copied["key"], copied["content"], copied["sticky"]) == (["bell"], "Brass.", 3)


@pytest.mark.parametrize("name", ["Harbor.json", "New.json"])
def test_no_copy_is_written_into_sillytaverns_folders(cli, book, name):
    before = book.read_bytes()
    assert "refusing" in cli("patch", book, "--set", "Harbor/0.sticky=4", "-o", book.parent / name, "--force").refusal()
    assert [path.read_bytes() for path in book.parent.iterdir()] == [before]


def test_entries_that_share_a_uid_are_not_patched_but_are_compared(cli, tmp_path):
    old, new = (
        write_book(tmp_path / f"{n}.json", [entry(0, comment="A", order=n), entry(0, comment="B")]) for n in (1, 2)
    )
    assert "its own uid" in cli("patch", old, "--set", "1/0.order=5").refusal()
    assert cli("compare", old, new, "--json").json["fields"] == [{"uid": 0, "field": "order", "old": 1, "new": 2}]


@pytest.mark.parametrize(
    ("change", "value"),
    [
        ("keysecondary=null", []),
        ("group=null", ""),
        ("key+=/a{1,2}/i, b", ["bell", "/a{1,2}/i", "b"]),
        ("key=/a/,/b/", ["/a/", "/b/"]),
    ],
)
def test_values_are_read_as_meant(book, change, value):
    assert parse_change(f"Harbor/0.{change}", open_book(Request(book)).story).parsed == value


def test_a_step_names_only_the_keys_that_come_and_go(cli, book):
    assert 'in Primary Keywords, add "wick".' in cli("patch", book, "--set", "Harbor/0.key+=wick").out
    assert "some of normal" in cli("patch", book, "--set", "Harbor/0.triggers=swpie").refusal()

"""A chat as SillyTavern's page shows it, and the command `read`."""

import json
import random
import re

import pytest
from builders import (
    CASES,
    RECORDINGS,
    entry,
    exchanges,
    recording,
    reply,
    severity_of_each,
    truth_of,
    user,
    user_folder,
)

from lorebook_tui.analysis.display.shown import preview_of

# Odd Markdown and HTML, each with the text that the real page showed for it.
ODD_MARKUP = json.loads((RECORDINGS / "odd-markup.json").read_bytes())


def words(text):
    """The words, and the signs that markup is made of. Spacing, bullets and the numbers of a list are ours."""
    return re.findall(r"\w+|[*<>&#~`\[\]{}]", re.sub(r"(?m)^\s*\d+\.\s", "", text))


def read(cli, chat, *flags):
    return cli("read", chat, "--json", *flags).json["messages"]


def script(find, replace, **more):
    stored = {"scriptName": "Ours", "findRegex": find, "replaceString": replace, "placement": [2], "markdownOnly": True}
    return {"extension_settings": {"regex": [stored | more]}}


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDINGS.glob("reading/*")))
def test_each_message_reads_as_in_sillytavern(cli, name):
    for ours, real in zip(read(cli, recording(name)), truth_of(name)["shown"], strict=True):
        assert (words(ours["text"]), words(ours["reasoning"])) == (words(real["text"]), words(real["reasoning"]))


def test_odd_markup_reads_as_in_sillytavern(cli, tmp_path):
    chat = user_folder(tmp_path, [], [reply(), *(reply(each["stored"]) for each in ODD_MARKUP)])
    assert [words(each["text"]) for each in read(cli, chat)[1:]] == [words(each["shown"]) for each in ODD_MARKUP]


@pytest.mark.parametrize(
    ("switch", "stored", "shown"),
    [("encode_tags", "<b>*x*</b> `<i>`", "<b>x</b> <i>"), ("auto_fix_generated_markdown", "* She waves", "She waves")],
)
def test_the_users_settings_change_what_is_shown(cli, tmp_path, switch, stored, shown):
    chat = user_folder(
        tmp_path,
        [],
        [reply(), reply(stored + " *" * (switch != "encode_tags"))],
        settings={"power_user": {switch: True}},
    )
    assert read(cli, chat)[1]["text"] == shown


def test_a_display_scripts_depth_leaves_out_hidden_messages(cli, tmp_path):
    said = [reply("x"), reply("x"), reply("x", is_system=True), reply("x"), user("x")]
    chat = user_folder(tmp_path, [], said, settings=script("x", "y", maxDepth=2))
    assert "".join(each["text"] for each in read(cli, chat)) == "xyyyx"


def test_the_words_that_fired_an_entry_say_whether_they_are_shown(cli):
    messages = read(cli, recording("reading-html"))
    assert {(each["words"], each["shown"]) for each in messages[4]["fired"]} == {
        ("Crewe", False),
        ("customs house", False),
    }
    assert read(cli, recording("reading-extras"))[1]["fired"] == [
        {"world": "Harbor", "uid": 1, "words": "bell", "shown": True}
    ]


def test_one_message_or_swipe_can_be_read_as_stored(cli):
    chat = recording("reading-markdown")
    (other,) = read(cli, chat, "-m", 4, "--swipe", 1)
    assert (other["swipe"], other["swipes"], other["text"][:11], other["fired"]) == (1, 2, '"Line, lead', [])
    assert read(cli, chat, "-m", 4, "--stored")[0]["text"].startswith("## What to bring")
    assert "has no swipe 2" in cli("read", chat, "-m", 4, "--swipe", 2).refusal()


@pytest.mark.parametrize(
    ("text", "settings", "word"),
    [
        ("*word* " * 750_000, {}, "too long"),
        ("<div>" * 10_000 + "deep", {}, "too deep"),
        ("<b>" * 300 + "deep", {}, "too deep"),
        ("a" * 60 + "!", script("/(a+)+$/", ""), '"Ours" ran too long'),
    ],
    ids=["long", "many tags", "deep", "runaway"],
)
def test_what_cannot_be_formatted_is_shown_as_stored_with_a_word(cli, tmp_path, text, settings, word):
    (message,) = read(cli, user_folder(tmp_path, [], [reply(), reply(text)], settings=settings), "-m", 1)
    assert (word in message["trouble"], message["text"][:50]) == (True, text[:50])


def test_no_escape_sequence_reaches_the_terminal(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    said = [
        reply(),
        reply('\x1b[2J &#27;[2J <a href="x">[red]a[/red]</a> <img alt="\x1b]0;x"> <li data-marker="\x1b">'),
    ]
    said.append(reply('<ol><li data-marker="\x1b">x</ol>'))
    out = cli("read", user_folder(tmp_path, [], said)).out
    assert ("[red]a[/red]" in out, "\x1b" in re.sub(r"\x1b\[[\d;]*m", "", out)) == (True, False)


@pytest.mark.parametrize("seed", range(20))
def test_any_markup_gives_a_text(seed):
    rng = random.Random(seed)
    signs = (
        "* ** _ ` ``` \n \n\n # > - 1. | |--| <div> </div> <details> </details> <summary> <table> </table> <tr> <td>"
    )
    pieces = [
        *signs.split(" "),
        " ",
        "<li>",
        "</p>",
        "<!--",
        "-->",
        "<![",
        "<pre>",
        "<style>",
        "word",
        '"',
        "[",
        "](x)",
    ]
    for _ in range(50):
        assert preview_of("end\n\n" + "".join(rng.choices(pieces, k=30))).startswith("end")


def test_why_says_that_a_word_is_hidden_and_names_the_script(cli):
    chat = next((CASES / "status-block").glob("chats/*/*"))
    text = cli("why", chat, "Tilda", "-m", 20, "--json").json["text"]
    assert "You cannot see that word in #18: the regex script" in text
    assert "Alter Outgoing Prompt" in text
    assert "HTML comment" in cli("why", recording("reading-html"), "Crewe", "-m", 6, "--json").json["text"]


def test_entries_that_hidden_text_keeps_on_are_a_note(cli, tmp_path):
    hidden = next((CASES / "status-block").glob("chats/*/*"))
    assert severity_of_each(cli, hidden, "hidden_text") == ["note"] * 3
    shown = user_folder(tmp_path, [entry(0, "bell")], exchanges(*["A <b>bell</b> <!-- bell -->"] * 5))
    assert severity_of_each(cli, shown, "hidden_text") == []


def test_why_finds_an_entry_by_what_it_says(cli, tmp_path):
    chat = user_folder(tmp_path, [entry(0, "bell"), entry(1, "dairy", content="It sells Cheese.")], exchanges("On."))
    assert cli("why", chat, "cheese", "-m", 2, "--json").json["uid"] == 1
    assert "there is no entry" in cli("why", chat, "marzipan", "-m", 2).refusal()

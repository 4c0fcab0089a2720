"""Advice for books that are not in English."""

import subprocess
import sys

import pytest
from builders import DEMO, entry, reply, user, user_folder


def plan_of(cli, root, entries, told):
    messages = [each for text in told for each in (reply(text), user("…"))]
    user_folder(root, entries, [*messages, reply()])
    return cli("tune", root / "worlds" / "Harbor.json", "--json").json


def fires(cli, root, plan, text, guesses=False):
    """The uids that a message brings in, once the ticked steps are taken, and the guesses if so asked."""
    changes = [f"--set={each}" for step in plan["steps"] if step["recommended"] or guesses for each in step["set"]]
    found = cli("scan", root / "worlds" / "Harbor.json", text, "--json", *changes).json
    return [each["uid"] for each in found["generations"][0]["active"]]


@pytest.mark.parametrize(
    ("key", "content", "told", "hits", "misses"),
    [
        ("Маша", "Дочь.", ["Мы видели Машу.", "Он писал Маше."], ["Иду с Машей."], ["Это машина."]),
        ("Пугачёв", "Вождь.", ["Тут был Пугачев."], ["Письмо Пугачеву."], []),
        ("Марья Ивановна", "Дочь.", ["Он писал Марье Ивановне."], ["С Марьей Ивановной."], ["С Анной Ивановной."]),
        ("вал", "Насыпь.", ["Он узнавал всех.", "Он звал нас.", "Мы на валу."], ["Стоим у вала."], ["Он давал."]),
        (
            "Вера",
            "Сестра.",
            ["Это наша вера.", "Мы звали Веру.", "Там Вера, и вера в нас."],
            ["Иду к Вере."],
            ["Его вера."],
        ),
        (
            "Drache",
            "Er ist ein Untier und nicht zahm.",
            ["Wir sehen den Drachen und die Burg."] * 2,
            ["Dem Drachen."],
            [],
        ),
        (
            "ladrón",
            "Es el rey de los bandidos y del monte.",
            ["Los ladrones y el juez."] * 2,
            ["Dos ladrones."],
            ["El ladrillo."],
        ),
        ("espada", "Es el arma de los reyes y del duque.", ["Las espadas y el escudo."] * 2, ["Dos espadas."], []),
        ("林黛玉", "小名颦儿。", ["黛玉笑道，好。", "颦儿来了。"], ["黛玉来了", "颦儿呢"], []),
        (
            "堀田先生",
            "数学の教師。「山嵐」と呼ばれている。",
            ["堀田が来たのです。", "山嵐はどこですか。"],
            ["堀田だ", "山嵐だ"],
            [],
        ),
    ],
)
def test_a_names_forms_hit_and_longer_words_do_not(cli, tmp_path, key, content, told, hits, misses):
    plan = plan_of(cli, tmp_path, [entry(0, key, content=content, comment="")], told)
    fired = [fires(cli, tmp_path, plan, text, guesses=True) for text in (*hits, *misses)]
    assert fired == [[0]] * len(hits) + [[]] * len(misses)


def test_a_short_key_lists_the_longer_words_and_excludes_other_entries_names(cli, tmp_path):
    told = ["宝玉来了，带着玉佩。", "宝玉笑了，那块玉很好。", "这玉佩好，那玉佩也好。"]
    plan = plan_of(cli, tmp_path, [entry(0, "玉"), entry(1, "宝玉")], told)
    words = [(each["word"], each["is_excluded"]) for each in plan["steps"][0]["longer_words"]]
    assert words == [("宝玉", True), ("玉佩", False)]
    assert [fires(cli, tmp_path, plan, text) for text in ("宝玉", "玉佩")] == [[1], [0]]


def test_names_are_listed_once_and_not_as_forms_of_entries(cli, tmp_path):
    told = ["Тут был Зурин, и мы звали Машу.", "Мы писали Зурину про Машу.", "Вот Зурин, а вот Бог."] * 3
    assert plan_of(cli, tmp_path, [entry(0, "Маша")], told)["names"] == [{"name": "Зурин", "mentions": 9}]


def test_a_book_may_mix_two_languages(cli, tmp_path):
    plan = plan_of(cli, tmp_path, [entry(0, "Маша"), entry(1, "harpoon")], ["Мы видели Машу.", "Two harpoons."])
    assert [fires(cli, tmp_path, plan, text) for text in ("к Маше", "harpoons")] == [[0], [1]]


def test_the_first_suggestion_is_a_key_and_why_names_the_word(cli, tmp_path):
    chat = user_folder(
        tmp_path, [entry(0, "Маша", content="Его дочь.")], [reply(), user("Иду к Маше за его книгой."), reply()]
    )
    first = cli("suggest", chat, "Harbor/0", "-m", 2, "--want", "in", "--json").json["suggestions"][0]
    assert "Маш(а|" in first["set"][0]
    assert '"Маше"' in cli("why", chat, "Harbor/0", "-m", 2, "--json").json["near_misses"][0]["text"]


def test_other_commands_load_no_language_data():
    code = (
        f"from lorebook_tui.cli.main import run; import sys; run(['replay', {str(DEMO)!r}]); run(['usage', "
        f"{str(DEMO)!r}])\n"
    )
    code += "sys.exit(any(name.startswith(('snowball', 'spellchecker')) for name in sys.modules))"
    assert subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True, check=False).returncode == 0

import pytest
from builders import entry, exchanges, user_folder, write_book

from lorebook_tui.output.personal_names import PersonalNames


@pytest.mark.parametrize(
    ("persona", "text", "hidden"),
    [
        ("Маша", "Дом Маши, с Машей", "Дом {{user}}, с {{user}}"),
        ("Маша", r"/(?<!\p{L})Маш(а|и|е)/iu", r"/(?<!\p{L}){{user}}(а|и|е)/iu"),
        ("Алёна", "Ал[её]н(а|ы) и Алены", "{{user}}(а|ы) и {{user}}"),
        ("Павел", "у Павла", "у {{user}}"),
        ("Иван Петров", "Ивану Петрову", "{{user}} {{user}}"),
        ("李小明", "小明的家", "{{user}}的家"),
        ("김민수", "민수의 집", "{{user}}의 집"),
        ("José Núñez", "Jose Nunez, or JOSE\u0301", "{{user}}, or {{user}}"),
        ("Jürgen", "Juergen's and Jurgens", "{{user}}'s and {{user}}s"),
        ("Marek", "dom Marka", "dom {{user}}"),
        ("Νίκος", "του Νίκου", "του {{user}}"),
        ("Wren", r"/\bWren\b/ and a wrench", r"/\b{{user}}\b/ and a {{user}}ch"),
        ("John Smith", "JohnSmith's house, johnsmithlore", "{{user}}'s house, {{user}}lore"),
        ("Kaelen", "LordKaelen", "Lord{{user}}"),
        ("JohnSmith", "Mr Smith", "Mr {{user}}"),
        ("Tom", "OldTomLore at the bottom", "Old{{user}}Lore at the bottom"),
        ("Featherstonehaugh", "The house of Featherst...: add a key", "The house of {{user}}...: add a key"),
        ("Mira", "the mirror", "the mirror"),
    ],
)
def test_a_name_is_hidden_in_its_other_forms(persona, text, hidden):
    assert PersonalNames([persona]).hidden_in(text) == hidden


@pytest.mark.parametrize("book", ["Zebulon lore", "Мир Маши", "TheZebulonIxtlanLore"])
def test_an_export_without_text_hides_a_book_that_is_named_after_any_persona(cli, tmp_path, book):
    settings = {"power_user": {"personas": {"a.png": "Zebulon Ixtlan", "b.png": "Маша"}}}
    chat = user_folder(tmp_path, [], exchanges("On."), settings=settings, metadata={"world_info": book})
    write_book(tmp_path / "worlds" / f"{book}.json", [entry(0, constant=True)])
    assert cli("export", chat, "-m", 2, "--no-text").json["activeLorebookEntries"][0]["world"] == "Book 1"


def test_no_start_of_a_name_is_left_where_a_shared_title_is_cut(cli, tmp_path):
    for padding in range(20, 80, 3):
        entries = [entry(0, "harpoon", comment=f"{'x' * padding} Featherstonehaugh")]
        chat = user_folder(tmp_path, entries, exchanges("Two harpoons."), settings={"username": "Featherstonehaugh"})
        shared = cli("why", chat, "Harbor/0", "-m", 2, "--share").out
        shared += cli("tune", tmp_path / "worlds" / "Harbor.json", "--share").out
        assert ("harpoons" in shared, "Fea" in shared) == (True, False)

"""Finding what belongs to a chat."""

import shutil

import pytest
from builders import (
    DEMO,
    active_uids,
    doubts,
    entry,
    exchanges,
    lines,
    png,
    recording,
    replay_of,
    reply,
    story_of,
    user,
    user_folder,
    write,
    write_book,
    write_chat,
)  # fmt: skip

from lorebook_tui.loading.files.preferences import Preferences
from lorebook_tui.loading.files.user_folder import data_folder_of
from lorebook_tui.loading.library import list_chats, read_details
from lorebook_tui.models.settings import Tokenizer
from lorebook_tui.replay.timers.saved import check_saved_timers


def test_a_chat_copied_away_has_its_snapshots_for_books(cli, tmp_path):
    chat = shutil.copy(DEMO, tmp_path)
    result = cli("replay", chat, "--json")
    assert [(book["name"], book["entries"], book["stand_in"]) for book in result.json["books"]] == [
        ("Saltmarsh", 9, True), ("Townsfolk", 3, True),
    ]  # fmt: skip
    assert [item["uid"] for item in result.json["generations"][1]["active"]] == [1, 0, 2]
    assert "no settings.json" in result.err
    assert "recorded_not_sent" not in cli("check", chat).out
    assert "<setting_lore" not in cli("export", chat, "-m", 2, "--source", "replayed").out
    assert cli("replay", chat, "--json", "--data-dir", DEMO.parents[2]) == cli("replay", DEMO, "--json")


def test_without_settings_a_fresh_installs_apply_with_no_budget(tmp_path):
    chat = user_folder(
        tmp_path, [entry(0, "bell", content="Orlo " * 9000), entry(1, "Orlo"), entry(2, "bel")], exchanges("A bell.")
    )
    (tmp_path / "settings.json").unlink()
    replay = replay_of(chat)
    assert active_uids(replay) == [[0, 1]]
    assert "fresh install" in replay.story.warnings[0]


@pytest.mark.parametrize("content", [None, b"{oops"])
def test_a_missing_or_broken_book_is_a_warning(cli, tmp_path, content):
    folder = shutil.copytree(recording("many-books").parents[2], tmp_path / "user")
    book = folder / "worlds" / "Self.json"
    book.write_bytes(content) if content else book.unlink()
    result = cli("replay", next(folder.glob("chats/*/*")), "--json")
    assert "Self.json" in result.err
    assert [book["name"] for book in result.json["books"]] == ["Chat notes", "Harbor", "Extra v1.2", "Мир"]


@pytest.mark.parametrize("name", ["../../secret", "..\\..\\secret", "{root}/secret", "a\0b", "x" * 5000], ids=range(5))
def test_a_book_name_cannot_leave_the_user_folder(tmp_path, name):
    write_book(tmp_path / "secret.json", [entry(0, constant=True)])
    story = story_of(
        user_folder(tmp_path / "user", [], exchanges("On."), metadata={"world_info": name.format(root=tmp_path)})
    )
    assert story.entries == {}
    assert "going on without" in story.warnings[0]


def test_the_layout_before_1_12_with_settings_before_1_10(tmp_path):
    chat = user_folder(
        tmp_path / "public", [entry(0, "bell")], exchanges("A bell.", "On."), metadata={"world_info": ""}
    )
    write(
        tmp_path / "public" / "settings.json", {"world_info": "Harbor", "world_info_depth": 3, "world_info_budget": 400}
    )
    replay = replay_of(chat)
    assert (active_uids(replay), replay.story.setup.scan.budget) == ([[0], [0]], 25)
    assert [found.path for found in list_chats(tmp_path)] == [chat]


def test_a_group_chat_without_a_header(tmp_path):
    user_folder(tmp_path, [entry(0, "bell")], [])
    write_book(tmp_path / "worlds" / "Own.json", [entry(1, "{{char}}", constant=True)])
    write(tmp_path / "characters" / "Mira1.png", png(chara={"data": {"name": "Mira", "extensions": {"world": "Own"}}}))
    group = {
        "id": 1,
        "name": "Crew",
        "chat_id": "new",
        "chats": ["old", "new"],
        "past_metadata": {"old": {"world_info": "Harbor"}},
    }
    write(tmp_path / "groups" / "1.json", group)
    notice = {"name": "SillyTavern System", "is_system": True, "mes": "Created.", "extra": {"type": "group"}}
    first, second = (reply(original_avatar=card) for card in ("Mira.png", "Mira1.png"))
    replay = replay_of(
        write(tmp_path / "group chats" / "old.jsonl", lines(notice, first, second, user("A bell."), first, second))
    )
    assert [(generation.turn.message, generation.clock) for generation in replay.generations] == [(4, 3), (5, 4)]
    assert (active_uids(replay), replay.story.title, replay.story.warnings) == ([[0], [0, 1]], "Crew", ())


def test_an_old_group_reply_finds_its_card_by_name(tmp_path):
    user_folder(tmp_path, [], [], card={"name": "Stella", "extensions": {"world": "Harbor"}})
    write(tmp_path / "groups" / "1.json", {"chats": ["old"], "members": ["Mira.png"]})
    chat = write(tmp_path / "group chats" / "old.jsonl", lines(user("Hi."), reply(name="Stella")))
    assert list(story_of(chat).books) == ["Harbor"]


def test_a_chat_in_a_characters_folder_is_never_a_group(tmp_path):
    chat = user_folder(tmp_path, [], [user("Hi."), reply(original_avatar="Tobin.png", extra={"gen_id": 1})])
    assert not story_of(chat).chat.is_group


def test_a_backup_finds_its_card(tmp_path):
    chat = user_folder(
        tmp_path, [], [reply(name="Renamed")], card={"extensions": {"world": "Harbor"}}, metadata={"world_info": ""}
    )
    backup = write(tmp_path / "backups" / "chat_mira_20260101-120000.jsonl", chat.read_bytes())
    assert list(story_of(backup).books) == ["Harbor"]


@pytest.mark.parametrize(
    ("locked", "connection", "default", "name"),
    [("a", "Mira.png", "c", "Ann"), ("", "Mira.png", "c", "Bo"), ("", "Tobin.png", "c", "Cy"), ("", "", None, "Di")],
)
def test_persona_precedence(tmp_path, locked, connection, default, name):
    power_user = {
        "personas": {"a": "Ann", "b": "Bo", "c": "Cy", "d": "Di"},
        "default_persona": default,
        "persona_descriptions": {"b": {"connections": [{"id": connection}]}},
    }
    chat = user_folder(
        tmp_path, [], [], settings={"power_user": power_user, "user_avatar": "d"}, metadata={"persona": locked}
    )
    assert story_of(chat).setup.persona.name == name


@pytest.mark.parametrize(
    ("source", "model", "method"),
    [
        ("openai", "gpt-4o-mini", "o200k_base"),
        ("custom", "anything", "cl100k_base"),
        ("custom", "Llama-3", "cl100k_base"),
        ("custom", "llama-3", "llama3"),
        ("claude", "sonnet", "claude"),
        ("openrouter", "google/gemini-2.5-pro", "gemma"),
        ("cohere", "command-a-03", "command-a"),
        ("openrouter", "openai/gpt-5", "cl100k_base"),
        ("openrouter", "qwen/qwen3-32b", "cl100k_base"),
        ("openrouter", "acme/x", "unknown"),
    ],
)
def test_the_tokenizer_follows_the_model(tmp_path, source, model, method):
    settings = {"main_api": "openai", "oai_settings": {"chat_completion_source": source, f"{source}_model": model}}
    assert story_of(user_folder(tmp_path, [], [], settings=settings)).setup.tokenizer == Tokenizer(
        method, 6 if method.endswith(("_base", "unknown")) else 0
    )


class TestBranches:
    """The parent mentions the bell at #1, which is sticky until #8, and goes on to #10. Copies end at #2."""

    def branch(self, tmp_path, name, own_messages):
        def dated(messages, hour):
            return [
                {**message, "send_date": f"2026-01-01T{hour}:{minute:02}:00Z"}
                for minute, message in enumerate(messages)
            ]

        parent = dated(exchanges("A bell.", "On.", "On.", "On.", "On."), 10)
        chat = user_folder(tmp_path, [entry(0, "bell", sticky=6)], parent)
        metadata = {"world_info": "Harbor", "main_chat": "chat", "timedWorldInfo": {"sticky": {}, "cooldown": {}}}
        return write_chat(chat.with_name(f"{name}.jsonl"), parent[:3] + dated(own_messages, 11), **metadata)

    def test_a_branch_runs_on_the_timers_that_were_copied(self, tmp_path):
        replay = replay_of(self.branch(tmp_path, "chat - Branch #1", [user("Elsewhere."), reply()]))
        assert active_uids(replay) == [[0], []]
        assert check_saved_timers(replay).verdict == "match"

    def test_a_checkpoint_may_have_been_copied_at_any_time(self, tmp_path):
        replay = replay_of(self.branch(tmp_path, "chat - Checkpoint #1", [user("Elsewhere."), reply()]))
        assert list(doubts(replay.generations[1])) == [0]

    @pytest.mark.parametrize("has_parent", [True, False])
    def test_without_a_reply_of_its_own_the_saved_timers_say_nothing(self, tmp_path, has_parent):
        chat = self.branch(tmp_path, "chat - Branch #1", [])
        if not has_parent:
            chat.with_name("chat.jsonl").unlink()
        assert check_saved_timers(replay_of(chat)).verdict == "unknown"


def test_an_install_lists_chats_by_character_and_group(tmp_path):
    for name in ("group-chat", "recap-story"):
        shutil.copytree(
            recording(name).parents[1 if name == "group-chat" else 2],
            tmp_path / "data" / "default-user",
            dirs_exist_ok=True,
        )
    details = {chat.owner: read_details(chat.path) for chat in list_chats(tmp_path)}
    assert {owner: (found.messages, found.has_snapshots) for owner, found in details.items()} == {
        "Mira": (33, True), "The Party (group)": (14, False),
    }  # fmt: skip


def test_preferences_keep_what_they_do_not_know(tmp_path):
    path = write(
        tmp_path / "preferences.json",
        {"format": 1, "theme": "nord", "later": [1], "tracker_counts": {str(DEMO.resolve()): 3}},
    )
    Preferences(path).set_last_folder(tmp_path)
    again = Preferences(path)
    assert (again.theme, again.last_folder, again.count_for("tracker_counts", DEMO)) == ("nord", tmp_path.resolve(), 3)
    assert b'"later"' in path.read_bytes()


def test_damaged_preferences_are_reported_and_left_alone(tmp_path):
    preferences = Preferences(write(tmp_path / "preferences.json", b"{oops"))
    preferences.set_theme("nord")
    assert "not valid JSON" in preferences.problem
    assert (tmp_path / "preferences.json").read_bytes() == b"{oops"


@pytest.mark.parametrize("line", ["password: 1990-13-45", "whitelist: [::1, 127.0.0.1]", "port: 8000\t# a tab"])
def test_config_yaml_is_read_as_sillytavern_reads_it(tmp_path, line):
    write(tmp_path / "config.yaml", f"\ufeffdataRoot: elsewhere\r\n{line}\r\n".encode())
    assert data_folder_of(tmp_path) == tmp_path / "elsewhere"

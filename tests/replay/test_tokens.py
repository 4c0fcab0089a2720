from pathlib import Path

import pytest
from builders import entry, exchanges, replay_of, reply, story_of, user, user_folder, write

from lorebook_tui.analysis.marks import marks_of

CLAUDE = {"main_api": "openai", "oai_settings": {"chat_completion_source": "claude", "openai_max_context": 9000}}
# With the tiny tokenizer each line is 10 tokens.
ENTRIES = [entry(uid, constant=True, content="a b a b a", order=-uid) for uid in range(6)]


def install(root, cap, messages=None):
    """An install whose "claude" tokenizer gives a token for each character."""
    vocabulary = {character: number for number, character in enumerate("ab \n")}
    model = {"type": "BPE", "vocab": vocabulary, "merges": []}
    write(root / "src" / "tokenizers" / "claude.json", {"version": "1.0", "added_tokens": [], "model": model})
    return user_folder(root / "data" / "me", ENTRIES, messages or exchanges("On."), {"budget_cap": cap}, CLAUDE)


@pytest.mark.parametrize(("cap", "fitting"), [(30, 2), (31, 3)])
def test_the_installs_own_tokenizer_counts_exactly(cli, tmp_path, cap, fitting):
    result = cli("replay", install(tmp_path, cap), "--json")
    (generation,) = result.json["generations"]
    assert (len(generation["active"]), generation["uncertain"], result.err) == (fitting, [], "")


def test_an_install_elsewhere_is_named_by_a_flag_or_a_variable(cli, tmp_path, monkeypatch):
    chat = install(tmp_path, 31)
    (tmp_path / "program").mkdir()
    (tmp_path / "src").rename(tmp_path / "program" / "src")
    approximate = cli("replay", chat, "--json").json
    assert approximate["generations"][0]["uncertain"]
    assert any("--sillytavern" in assumption and "#2" in assumption for assumption in approximate["assumptions"])
    exact = cli("replay", chat, "--json", "--sillytavern", tmp_path / "program").json
    assert exact["generations"][0]["uncertain"] == []
    assert "--sillytavern" in cli("replay", chat, "--sillytavern", tmp_path / "nowhere").refusal()
    monkeypatch.setenv("LOREBOOK_TUI_SILLYTAVERN", str(tmp_path / "program"))
    assert cli("replay", chat, "--json").json == exact


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b'{"model":')])
def test_a_missing_or_damaged_tokenizer_gives_a_warning_and_a_best_guess(cli, tmp_path, damage):
    chat = install(tmp_path, 24)
    damage(tmp_path / "src" / "tokenizers" / "claude.json")
    result = cli("replay", chat, "--json")
    assert "claude.json" in result.err
    assert {item["likely"] for item in result.json["generations"][0]["uncertain"]} == {True, False}
    assert "is probably 21 of 24 tokens" in cli("why", chat, "Harbor/2", "-m", 2).out


def test_far_from_the_budget_no_tokenizer_is_read_and_nothing_is_said(cli, tmp_path):
    chat = install(tmp_path, 0)
    write(tmp_path / "src" / "tokenizers" / "claude.json", b"damaged")
    result = cli("replay", chat, "--json")
    assert (result.err, [text for text in result.json["assumptions"] if "oken" in text]) == ("", [])
    assert replay_of(chat).counter.problem is None


def test_each_swipe_counts_with_its_own_model(tmp_path):
    infos = [{"extra": {"api": "openai", "model": "gpt-4o"}}, {}]
    swiped = reply(swipes=["a", "b"], swipe_id=1, swipe_info=infos, extra={"api": "claude", "model": "opus"})
    story = story_of(install(tmp_path, 31, [reply(), user("On."), swiped]))
    assert [scan.setup.tokenizer.method for scan in story.scans] == ["o200k_base", "claude"]
    assert marks_of(story) == {(2, 1): ["model now opus"]}

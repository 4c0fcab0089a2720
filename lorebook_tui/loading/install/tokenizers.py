"""Which tokenizer SillyTavern counts a model's text with, and where its file lies in the user's own install."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lorebook_tui.loading.files.json_text import read_file
from lorebook_tui.loading.files.sources import Stamp, stamp
from lorebook_tui.loading.files.user_folder import exists
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.settings import Tokenizer

VARIABLE = "LOREBOOK_TUI_SILLYTAVERN"
_SENTENCEPIECE = ("gemma", "jamba", "llama", "mistral", "nerdstash", "nerdstash_v2", "yi")
_SHIPPED = {"claude": ".json", "llama3": ".json", **dict.fromkeys(_SENTENCEPIECE, ".model")}
_FETCHED = ("deepseek", "qwen2", "nemo", "command-r", "command-a")
_CHAT_COMPLETION_OVERHEAD = 6
_OLDER, _NEWER, _UNKNOWN = "cl100k_base", "o200k_base", "unknown"

# Each rule is a row of `tokenizer=pattern`. The first pattern that the model's name holds decides.
_BY_NAME = (
    r"o200k_base=^o1$|o1-(preview|mini)|o3|o4-mini|gpt-4o|gpt-4\.[15]|gpt-5|gpt-6-astra "
    r"cl100k_base=gpt-4|gpt-3\.5-turbo "
    "claude=claude llama3=llama-?3 llama=llama mistral=mistral yi=yi deepseek=deepseek gemma=gemma|gemini|learnlm "
    "jamba=jamba qwen2=qwen2 command-r=command-r command-a=command-a nemo=nemo"
)
_BY_VENDOR = (
    r"o200k_base=^openai/gpt-4o cl100k_base=^openai/|^qwen/qwen3 claude=^anthropic/ gemma=^google/ "
    "deepseek=^deepseek/ qwen2=^qwen/ mistral=^mistralai/ llama3=llama-?3 unknown="
)
CHAT_SOURCES = {
    **dict.fromkeys(("openai", "custom", "azure_openai"), _BY_NAME),
    **dict.fromkeys(("makersuite", "vertexai"), "gemma="),
    "claude": "claude=", "deepseek": "deepseek=", "ai21": "jamba=", "openrouter": _BY_VENDOR,
    "cohere": "command-a=command-a command-r=",
    "mistralai": "nemo=nemo|pixtral mistral=",
    "groq": "qwen2=qwen llama3=llama-?3 mistral=mi[sx]tral gemma=gemma",
    "perplexity": "deepseek=sonar-reasoning|r1-1776 llama3=llama-?3 llama=llama mistral=mi[sx]tral",
    "chutes": "deepseek=(?i)deepseek|mai-ds qwen2=(?i)qw(en|q)|tongyi|kimi llama3=(?i)llama|longcat|hermes "
    "gemma=(?i)gemma nemo=(?i)nemo mistral=(?i)mistral o200k_base=(?i)gpt-oss",
    "workers_ai": "deepseek=(?i)deepseek qwen2=(?i)qw(en|q)|kimi llama3=(?i)llama-[34] llama=(?i)llama "
    "gemma=(?i)gemma mistral=(?i)mistral o200k_base=(?i)gpt-oss",
    "electronhub": r"o200k_base=gpt-(4o|5|6-astra|4\.[15]) cl100k_base=gpt-4|gpt-3\.5-turbo claude=claude jamba=jamba "
    "deepseek=deepseek|sonar-reasoning|r1 qwen2=qwen gemma=gemma mistral=mistral yi=yi llama3=llama-?3|^l3 "
    "llama=llama command-a=command-a command-r=command-r nemo=nemo",
    **dict.fromkeys(
        ("nanogpt", "aimlapi", "xai", "pollinations", "moonshot", "fireworks", "cometapi", "zai"), ""),
    "siliconflow": "", "minimax": "",
}  # fmt: skip
_BY_NUMBER = {
    3: "llama", 4: "nerdstash", 5: "nerdstash_v2", 7: "mistral", 8: "yi", 11: "claude", 12: "llama3", 13: "gemma",
    14: "jamba", 15: "qwen2", 16: "command-r", 17: "nemo", 18: "deepseek", 19: "command-a",
}  # fmt: skip
_BEST_MATCH = 99
_BEST_MATCH_BY_NAME = (
    "llama3=llama-?3 mistral=mi[sx]tral gemma=gemma nemo=nemo|pixtral deepseek=deepseek yi=yi jamba=jamba "
    "command-r=command-r command-a=command-a qwen2=qwen2 llama="
)
_BEST_MATCH_BY_API = {
    "novel": "nerdstash=clio nerdstash_v2=kayra llama3=erato unknown=", "koboldhorde": "llama=",
    "openrouter": _BY_VENDOR,
    # These count for themselves.
    **dict.fromkeys(
        ("kobold", "koboldcpp", "llamacpp", "tabby", "vllm", "aphrodite", "ooba", "textgenerationwebui", "dreamgen"),
        "unknown=",
    ),
}  # fmt: skip


def _by_rule(rule: str, model: str) -> str:
    rows = (row.partition("=") for row in rule.split())
    return next((name for name, _, pattern in rows if re.search(pattern, model)), _OLDER)


def chat_tokenizer(source: str, model: str) -> Tokenizer:
    name = _by_rule(CHAT_SOURCES.get(source, _BY_NAME), model)
    return Tokenizer(name, _CHAT_COMPLETION_OVERHEAD if name in (_OLDER, _NEWER, _UNKNOWN) else 0)


def text_tokenizer(number: float, api: str, model: str) -> Tokenizer:
    """`number` is the Tokenizer setting, other than the estimate."""
    if number != _BEST_MATCH:
        return Tokenizer(_BY_NUMBER.get(int(number), _UNKNOWN))
    name = _by_rule(_BEST_MATCH_BY_API.get(api, _BEST_MATCH_BY_NAME), model.lower())
    return Tokenizer(_UNKNOWN if name in (_OLDER, _NEWER) else name)


def program_folder(user_folder: Path | None, given: Path | None) -> Path | None:
    """Where SillyTavern itself is installed, if that is known."""
    if given and not os.path.isdir(given):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        raise InputError("no such folder (--sillytavern)", given)
    if named := given or os.environ.get(VARIABLE):
        return Path(named)
    above = Path(os.path.realpath(user_folder)).parents[:2] if user_folder else ()
    return next((folder for folder in above if exists(folder / "src" / "tokenizers")), None)


def with_file(tokenizer: Tokenizer, program: Path | None, user_folder: Path | None) -> Tokenizer:
    name = tokenizer.method
    if name in _FETCHED:
        roots = [user_folder and user_folder.absolute().parent, program and program / "data"]
        cached = (root / "_cache" / f"{name}.json" for root in roots if root)
        if path := next(filter(exists, cached), None):
            return tokenizer._replace(file=_File(path))
        if program:
            tokenizer = tokenizer._replace(method="llama3", in_place_of=name)
    if program and (suffix := _SHIPPED.get(tokenizer.method)):
        return tokenizer._replace(file=_File(program / "src" / "tokenizers" / (tokenizer.method + suffix)))
    return tokenizer


class _File(NamedTuple):
    path: Path

    def load(self) -> Callable[[str], int]:
        return _load(self.path, stamp(self.path))


@lru_cache(maxsize=4)
def _load(path: Path, version: Stamp) -> Callable[[str], int]:
    data = read_file(path)
    # kitoken ends the whole process on some damaged files, and takes part of a SentencePiece model for all of it.
    if not (_is_whole_model(data) if path.suffix == ".model" else data.strip()[:1] + data.rstrip()[-1:] == b"{}"):
        raise InputError("this tokenizer is damaged", path)
    # Imported here: a roomy budget never needs it.
    import kitoken

    # SentencePiece takes a literal `<s>` for plain text.
    has_specials = path.suffix != ".model"
    try:
        tokenizer = kitoken.Kitoken(data)
    except ValueError:
        raise InputError("this tokenizer is damaged", path) from None

    def count_tokens(text: str) -> int:
        try:
            return len(tokenizer.encode(text, has_specials))
        except ValueError:
            raise InputError("this tokenizer cannot read every text", path) from None

    return count_tokens


def _is_whole_model(data: bytes) -> bool:
    """A model is a row of protobuf fields, each a tag and a length: its pieces, its training and its normaliser."""
    at, tags = 0, set()
    while at + 1 < len(data):
        tags.add(data[at])
        length = shift = 0
        for at in range(at + 1, min(at + 6, len(data))):  # noqa: B020 - it goes on from where the length ends
            length, shift = length | (data[at] & 0x7F) << shift, shift + 7
            if data[at] < 0x80:
                break
        at += 1 + length
    return at == len(data) and tags >= {0x0A, 0x12, 0x1A}

"""What SillyTavern's page shows of a message: its translation, its display scripts, and its Markdown and HTML."""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from lorebook_tui.analysis.display.paragraphs import Paragraph, Role, as_stored, plain_text, with_speech
from lorebook_tui.models.chat import Chat, Kind, Message, Swipe, Turn
from lorebook_tui.models.settings import Placement
from lorebook_tui.models.setup import Setup
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.regex.pattern import RegexTimeoutError
from lorebook_tui.replay.text.index import KeyIndex
from lorebook_tui.replay.text.macros import Macros
from lorebook_tui.replay.text.scripts import RunawayScriptError, Script
from lorebook_tui.replay.text.terms import Term

# A longer text is shown as it is stored. Markdown is the slower to read, and stands outside of tags.
_LONGEST, _MOST_OUTSIDE_TAGS = 300_000, 60_000
_MOST_TAGS = 8000
# The screen waits for a display script, so it gets less time than a key does.
_SCRIPT_SECONDS = 0.25
_MOST_REMEMBERED = 1000
REASONING_FOLD = 0
# A text with none of these is the same with and without Markdown.
_MARKUP = re.compile(r"[*_`~<&\\\[|:\t\r]|  |^[\s#>+=\d-]", re.MULTILINE)
_CODE_OF_A_PAGE = re.compile(r"<(style|script)\b.*?</\1>", re.IGNORECASE | re.DOTALL)
_LOOSE_EMPHASIS = re.compile(r"(\*{1,2}|_{1,2})[ \t]*(.*?)[ \t]*\1", re.DOTALL)


class ShownMessage(NamedTuple):
    text: list[Paragraph]
    reasoning: list[Paragraph]
    # A sentence, if the text is shown as it is stored.
    trouble: str = ""

    @property
    def preview(self) -> str:
        """Its start on one line, without what is folded."""
        texts = (each.text[:300] for each in self.text if each.role == Role.TEXT and not each.folds)
        return " ".join(" ".join(islice(texts, 12)).split())[:300] or "".join(each.text for each in self.text[:1])


class _UnreadableError(Exception):
    """The text says why a message is shown as it is stored."""


def rendered(text: str, speaker: str = "") -> list[Paragraph]:
    """Markdown and HTML as paragraphs. `speaker` is a name to leave out where it starts a line."""
    if len(text) > _LONGEST:
        raise _UnreadableError("It is too long to format")
    if not _MARKUP.search(text.replace("\n\n", " ")):
        return [Paragraph(with_speech([(each.strip(), "")])) for each in text.split("\n\n") if each.strip()]
    if (
        len(text) > _MOST_OUTSIDE_TAGS
        and len(re.sub("<[^<>]*>", "", _CODE_OF_A_PAGE.sub("", text))) > _MOST_OUTSIDE_TAGS
    ):
        raise _UnreadableError("It is too long to format")
    # Imported here: they take a while to load, and a chat in plain words never needs them.
    from lorebook_tui.analysis.display.html_text import TooDeepError, paragraphs_of
    from lorebook_tui.analysis.display.markdown import html_of

    try:
        if text.count("<") > _MOST_TAGS:
            raise TooDeepError
        html = html_of(text)
        return paragraphs_of(html.replace(f"\n{speaker}:", "\n") if speaker else html)
    except (TooDeepError, RecursionError):
        raise _UnreadableError("Its markup is too deep to format") from None


@lru_cache(maxsize=256)
def preview_of(text: str) -> str:
    """A text on one line and without its markup, where the chat's settings are not at hand."""
    try:
        return ShownMessage(rendered(text), []).preview
    except _UnreadableError:
        return text[:300]


def _mended(text: str) -> str:
    """Auto-fix Markdown takes the spaces out of emphasis, and closes what a line leaves open."""
    lines = _LOOSE_EMPHASIS.sub(r"\1\2\1", text).split("\n")
    for sign in '*"':
        lines = [line.rstrip() + sign if line.count(sign) % 2 else line for line in lines]
    return "\n".join(lines)


class Display:
    """One chat's messages, each rendered when it is first asked for."""

    def __init__(self, chat: Chat, setup: Setup) -> None:
        """`setup` is today's, since SillyTavern shows every message by today's settings."""
        self.chat, self._rules = chat, setup.display
        self._macros, self._index = Macros(setup, is_guessing=True), KeyIndex(_SCRIPT_SECONDS)
        self._shown: dict[Turn, ShownMessage] = {}

    @cached_property
    def _scripts(self) -> list[Script]:
        return [Script(each, self._macros, self._index) for each in self._rules.scripts]

    @cached_property
    def _unhidden(self) -> list[int]:
        return [each.number for each in self.chat.messages if not each.hidden and each.kind is not Kind.TOOL_CALL]

    def scripts_on(self, message: Message, *, of_reasoning: bool = False, is_newest: bool = False) -> list[Script]:
        """Depth counts back from today's last message, among those that are not hidden."""
        if not self._rules.scripts or message.kind is Kind.NOTICE:
            return []
        placement = Placement.USER if message.is_user else Placement.OTHERS
        if of_reasoning or message.kind is Kind.NARRATOR:
            placement = Placement.REASONING if of_reasoning else Placement.COMMAND
        depth = None if message.hidden else len(self._unhidden) - 1 - bisect_left(self._unhidden, message.number)
        return [script for script in self._scripts if script.applies(placement, 0 if is_newest else depth)]

    def of(self, turn: Turn) -> ShownMessage:
        if turn not in self._shown:
            if len(self._shown) > _MOST_REMEMBERED:
                self._shown = {}
            self._shown[turn] = self._render(self.chat.messages[turn.message], self.chat.swipe(turn))
        return self._shown[turn]

    def of_chosen(self, number: int) -> ShownMessage:
        return self.of(Turn(number, self.chat.messages[number].chosen))

    def _render(self, message: Message, swipe: Swipe) -> ShownMessage:
        text = swipe.translation or swipe.text
        try:
            if message.number == 0 and not message.is_user and len(text) <= _LONGEST:
                text = self._macros.expand(text).text
            reasoning = self._paragraphs(swipe.reasoning, message, self.scripts_on(message, of_reasoning=True))
            return ShownMessage(self._paragraphs(text, message, self.scripts_on(message)), reasoning)
        except _UnreadableError as error:
            return ShownMessage(as_stored(text), as_stored(swipe.reasoning), f"{error}, so it is shown as stored.")

    def _paragraphs(self, text: str, message: Message, scripts: list[Script]) -> list[Paragraph]:
        if not text:
            return []
        for script in scripts if len(text) <= _LONGEST else ():
            try:
                text = script.run(text).text
            except (RegexTimeoutError, RunawayScriptError):
                raise _UnreadableError(f"The regex script {quoted(script.settings.name)} ran too long") from None
        rules = self._rules
        text = _mended(text) if rules.mends_markdown and len(text) <= _MOST_OUTSIDE_TAGS else text
        text = re.sub(r"(?<=\S)>", "&gt;", text.replace("<", "&lt;")) if rules.encodes_tags else text
        # Tags of reasoning that was not parsed are shown, where any other unknown tag goes.
        for tag in rules.reasoning_tags:
            text = text.replace(tag, tag.replace("<", "&lt;"), 1)
        return rendered(text, "" if message.is_user or rules.shows_names else message.name)

    def what_hides(self, message: Message, term: Term, *, is_newest: bool = False) -> "Hiding | None":
        """Why the reader cannot see a key that a message's stored text has. It is None if they can."""
        text, scripts = message.text, self.scripts_on(message, is_newest=is_newest)
        translation = message.swipes[message.chosen].translation
        if translation and not is_newest:
            return None if term.locate(plain_text(self.of_chosen(message.number).text)) else Hiding(is_translated=True)
        if not scripts and "<" not in text and "](" not in text:
            return None
        try:
            for done in range(len(scripts), -1, -1):
                if term.locate(plain_text(self._paragraphs(text, message, scripts[:done]))):
                    return Hiding(script=scripts[done].settings.name) if done < len(scripts) else None
        except _UnreadableError:
            return None
        return Hiding() if term.locate(text) else None


class Hiding(NamedTuple):
    """What keeps stored words from the reader. Without a script or a translation, it is the markup."""

    script: str | None = None
    is_translated: bool = False

    @property
    def cause(self) -> str:
        if self.is_translated:
            return "the message is shown in translation, and the scan reads the original"
        if self.script is not None:
            return f"the regex script {quoted(self.script)} hides it, and the scan reads the text as it is stored"
        return "it is in an HTML comment, a tag or a hidden element, and the scan reads the text as it is stored"

    @property
    def cure(self) -> str:
        if self.script is not None:
            return "Tick Alter Outgoing Prompt on that script too, which also keeps that text from the model."
        return "" if self.is_translated else "A regex script with Alter Outgoing Prompt can take that text out."

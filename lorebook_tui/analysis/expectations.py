"""Saved expectations: a TOML file of cases, each saying which entries a generation must have and must lack."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lorebook_tui.analysis.explain.explanation import ACTIVE, INACTIVE, Explanation
from lorebook_tui.analysis.explain.why import explain, verdict
from lorebook_tui.analysis.inspection import Inspection, inspect
from lorebook_tui.analysis.selection import nearest_word, require_entry, require_turn
from lorebook_tui.analysis.what_if.assignments import parse_changes
from lorebook_tui.analysis.what_if.typed import with_typed_messages
from lorebook_tui.loading.files.json_text import read_file
from lorebook_tui.loading.opening import Opened, Request, name_and_file, open_book, open_story
from lorebook_tui.models.chat import Turn
from lorebook_tui.models.entry import Entry
from lorebook_tui.models.errors import InputError
from lorebook_tui.models.javascript import SURROGATE
from lorebook_tui.models.progress import Progress
from lorebook_tui.models.story import Story, TypedStory
from lorebook_tui.models.text import quoted
from lorebook_tui.replay.generation import Generation

_CASE_FIELDS = {
    "name": str,
    "book": str,
    "messages": list,
    "chat": str,
    "message": int,
    "swipe": int,
    "active": list,
    "inactive": list,
    "earlier": list,
}
_EARLIER_FIELDS = {"after": int, "active": list, "inactive": list}
# These lists hold tables, and are written so.
_TABLES = {"case": "[[case]]", "earlier": "[[case.earlier]]"}
_TYPE_NAMES = {str: "text in quotes", list: "a list of texts", int: "a whole number"}


class Failure(NamedTuple):
    expected: str
    why: Explanation
    # For an earlier reply: how many messages had been said.
    after: int | None


class Outcome(NamedTuple):
    name: str
    failures: list[Failure]


def run_expectations(
    request: Request, changes: Sequence[str], progress: Progress, warnings: list[str]
) -> list[Outcome]:
    """The request's `path` is the file."""
    path = request.path
    try:
        document = tomllib.loads(read_file(path).decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML ({error})", path) from None
    _check_fields(document, {"book": str, "case": list}, path, "")
    cases = document.get("case", [])
    if not cases:
        raise InputError("it has no [[case]]", path)
    opened: dict[tuple[Path, Path | None], Opened] = {}
    outcomes = []
    for number, case in enumerate(cases, 1):
        progress("Testing", number - 1, len(cases))
        name = str(case.get("name", f"case {number}"))
        where = f"case {quoted(name)}: "
        _check_fields(case, _CASE_FIELDS, path, where)
        for earlier in case.get("earlier", ()):
            _check_fields(earlier, _EARLIER_FIELDS, path, where)
        book_name = case.get("book", document.get("book"))
        book = None if book_name is None else path.parent / book_name
        try:
            target = path.parent / case["chat"] if "chat" in case else book
            if ("chat" in case) == ("messages" in case) or case.get("messages") == []:
                raise InputError('give either "messages", or "chat" and "message"')
            if target is None:
                raise InputError('"messages" needs a "book" at the top of the file')
            if "messages" in case and {"message", "swipe"} & case.keys():
                raise InputError('"message" and "swipe" go with "chat"')
            if "chat" in case and "earlier" in case:
                raise InputError('[[case.earlier]] goes with "messages"')
            if (target, book) not in opened:
                opened[target, book] = _open(request, target, book, is_chat="chat" in case)
                warnings += opened[target, book].story.warnings
            outcomes.append(Outcome(name, _failures(case, opened[target, book].story, changes)))
        except InputError as error:
            raise InputError(f"{where}{error}", path) from None
    return outcomes


def _open(request: Request, target: Path, book: Path | None, is_chat: bool) -> Opened:
    if not is_chat:
        return open_book(request._replace(path=target))
    is_replaced = book and book.stem in (name_and_file(given)[0] for given in request.lorebooks)
    request = request._replace(path=target, is_for_now=True)
    opened = open_story(request)
    if book and not is_replaced and not opened.install.holds_book(book):
        return open_story(request._replace(lorebooks=(*request.lorebooks, book)), opened)
    return opened


def _check_fields(table: dict[str, Any], fields: dict[str, type], path: Path, where: str) -> None:
    for name, value in table.items():
        if name not in fields:
            raise InputError(
                f"{where}there is no field {quoted(name)}; the nearest is {nearest_word(name, list(fields))}", path
            )
        item_type = dict if name in _TABLES else str
        is_odd_list = isinstance(value, list) and not all(isinstance(item, item_type) for item in value)
        if type(value) is not fields[name] or is_odd_list:
            wanted = f"{_TABLES[name]} tables" if name in _TABLES else _TYPE_NAMES[fields[name]]
            raise InputError(f"{where}{quoted(name)} takes {wanted}", path)


def _failures(case: dict[str, Any], story: Story, changes: Sequence[str]) -> list[Failure]:
    tables = [*case.get("earlier", ()), case]
    if not any(table.get(state) for table in tables for state in (ACTIVE, INACTIVE)):
        raise InputError('it expects nothing; give "active" or "inactive"')
    if "messages" in case:
        story = with_typed_messages(story, case["messages"])
        turns = [*(_reply_after(story, table.get("after")) for table in tables[:-1]), story.scans[-1].turn]
    else:
        turns = [require_turn(story.chat, case.get("message", -1), case.get("swipe"))]
    inspection, failures = inspect(story, parse_changes(changes, story)), []
    for table, turn in zip(tables, turns, strict=True):
        for state, name in [(each, wanted) for each in (ACTIVE, INACTIVE) for wanted in table.get(each, ())]:
            entry = inspection.story.entries[require_entry(story, name).id]
            if verdict(inspection, inspection.generation(turn), entry)[0] != state:
                why = explain(inspection, inspection.generation(turn), entry)
                failures.append(Failure(state, why, table.get("after")))
    return failures


def _reply_after(story: Story, said: int | None) -> Turn:
    """The generation that follows so many messages. After one of the model's, it is the one that wrote that."""
    if said is None or not 1 <= said <= len(story.chat.messages):
        raise InputError('each [[case.earlier]] needs "after", the number of its "messages" that were said by then')
    return [scan.turn for scan in story.scans if scan.turn.message <= said][-1]


def as_case(inspection: Inspection, generation: Generation, also: Entry | None) -> str:
    """A reply, or the messages typed at a book, as a case that expects what happened. `also` is expected either way."""
    chat = inspection.chat

    def text(value: str) -> str:
        escaped = (
            sign if sign.isprintable() and sign not in '"\\' else f"\\U{ord(sign):08x}"
            for sign in SURROGATE.sub("\ufffd", value)
        )
        return f'"{"".join(escaped)}"'

    def texts_of(values: Iterable[str]) -> str:
        return f"[{', '.join(map(text, values))}]"

    earlier: list[Generation] = []
    if isinstance(inspection.story, TypedStory) and inspection.story.is_on_a_book:
        earlier = [each for each in inspection.generations if each.turn < generation.turn]
        said = [message.text for message in chat.messages[: generation.turn.message]]
        book = inspection.story.books[inspection.story.title].path or Path()
        name = next(filter(None, said), "no message")[:60]
        source = [f"name = {text(name)}", f"book = {text(book.absolute().as_posix())}", f"messages = {texts_of(said)}"]
    else:
        source = [
            f"name = {text(f'{chat.path.stem} {chat.label(generation.turn)}')}",
            f"chat = {text(chat.path.absolute().as_posix())}",
        ]
        source += [f"message = {generation.turn.message}", f"swipe = {generation.turn.swipe}"]
    # An entry that any reply of a rehearsal gets is expected, either way, in all of them.
    judged = dict.fromkeys(
        (*(entry for each in (*earlier, generation) for entry in each.active), *filter(None, [also]))
    )

    def expected(reply: Generation) -> list[str]:
        absent = (entry.address for entry in judged if entry not in reply.active and entry not in reply.uncertain)
        return [f"active = {texts_of(entry.address for entry in reply.active)}", f"inactive = {texts_of(absent)}"]

    lines = ["[[case]]", *source, *expected(generation)]
    for reply in earlier:
        lines += ["", "[[case.earlier]]", f"after = {reply.turn.message}", *expected(reply)]
    return "\n".join([*lines, ""])

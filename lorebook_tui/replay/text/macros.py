"""Expands macros in keys, content and scripts. Where the files cannot tell a value, it leaves a gap."""

import contextlib
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, cast

from lorebook_tui.models.javascript import stringify, to_number, trim
from lorebook_tui.models.planned_scan import AUTHORS_NOTE
from lorebook_tui.models.setup import Setup
from lorebook_tui.replay.text.macro_names import (
    CARD_MACROS,
    MOMENT_MACROS,
    NUMBER_MACROS,
    SILENT_MACROS,
    UNSAVED_MACROS,
    VARIABLE_MACRO,
    is_macro_name,
)
from lorebook_tui.replay.text.macro_syntax import Macro, MacroLimitError, Nodes, check_depth, has_macros, parse_macros

LONGEST_EXPANSION = 2_000_000
_FALSE = ("", "false", "off", "0")
_ASSIGNMENT = re.compile(r"\s*(\+=|-=|\|\|=|\?\?=|=(?!=))")
# Two non-characters hold places: a gap's until the letters that touch it are taken out with it, and {{trim}}'s.
_GAP, _TRIM = "\ufdd0", "\ufdd1"
_AROUND_GAP = re.compile(f"((?<![A-Za-z0-9_])[A-Za-z0-9_]*|){_GAP}([A-Za-z0-9_]*)")
_ESCAPED_BRACE = re.compile(r"\\([{}])")
# It looks behind only after the braces, so that a search can jump to them.
_NAME = re.compile(r"\{\{(?<!\\\{\{)(user|char)\}\}")


class Expansion(NamedTuple):
    # A macro of unknown value leaves a space, in place of the whole word that it is part of.
    text: str
    # Texts that may stand there: the choices of `{{random}}`, the values that a variable is known to take.
    unknown: tuple[str, ...] = ()
    # It differs from one generation to the next, as `{{lastMessage}}` does.
    is_momentary: bool = False
    # The limit that it is over, if any. Then nothing of it is known, and `unknown` is the text as written.
    problem: str = ""
    # Each of those texts with the words around it, for keys that run across; and the words on both sides of each
    # macro that may have given other texts still.
    in_context: tuple[str, ...] = ()
    openings: tuple[tuple[str, str], ...] = ()
    has_variable: bool = False


class _Gap(NamedTuple):
    # The first is the best guess.
    options: tuple[str, ...]
    # What else it may give: nothing, _A_NUMBER or _ANY_TEXT.
    else_gives: int = 0
    # It shows the value of a variable, which can have been any key.
    is_variable: bool = False


_A_NUMBER, _ANY_TEXT = 1, 2
_NUMBERS, _CONTEXT, _MOST_IN_CONTEXT = tuple(map(str, range(101))), 80, 200


def _in_context(pieces: list[str], gaps: list[_Gap]) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """`pieces` are the texts before, between and after the gaps."""
    texts, openings = [], []
    for at, gap in enumerate(gaps[: min(len(pieces) - 1, _MOST_IN_CONTEXT)]):
        left, right = pieces[at][-_CONTEXT:], pieces[at + 1][:_CONTEXT]
        # Not from the middle of a word, which would look like a whole one.
        left = left.partition(" ")[2] if len(pieces[at]) > _CONTEXT else left
        right = right.rpartition(" ")[0] if len(pieces[at + 1]) > _CONTEXT else right
        options = [*gap.options[:_MOST_IN_CONTEXT], *(_NUMBERS if gap.else_gives == _A_NUMBER else ())]
        # A key can also run on into the next gap.
        ends = (
            gaps[at + 1].options[:12] if at + 1 < len(gaps) and len(pieces[at + 1]) < 20 and len(options) < 12 else ()
        )
        texts.append("\n".join(left + option + right + end for option in options for end in ends or ("",)))
        if gap.else_gives == _ANY_TEXT:
            openings.append((left.rpartition("\n")[2].casefold(), right.partition("\n")[0].casefold()))
    return tuple(texts), tuple(openings)


def _has_only_names(text: str) -> bool:
    """Most texts have no macro but {{user}} and {{char}}, and need no parsing."""
    rest = _NAME.sub(" ", text)
    return not ("{" in rest or "}" in rest or _GAP in rest or _TRIM in rest or has_macros(rest))


def _has_variable(value: Iterable[str | _Gap]) -> bool:
    return any(isinstance(piece, _Gap) and piece.is_variable for piece in value)


def could_span(needle: str, left: str, right: str) -> bool:
    """Whether a key takes in a whole word next to a gap, and runs on into the gap."""
    starts = (found.start() for found in re.finditer(r"\b\w", left))
    ends = (found.end() for found in re.finditer(r"\w\b", right))
    return any(needle.startswith(left[start:]) for start in starts) or any(needle.endswith(right[:end]) for end in ends)


_Value = list[str | _Gap]


@dataclass(frozen=True)
class Macros:
    setup: Setup
    # Each gap is filled with its best guess.
    is_guessing: bool = False
    # The values of MOMENT_MACROS, once the generation is known.
    moment: tuple[str, ...] | None = None
    # The values that other texts give each variable.
    assigned: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def names(self) -> dict[str, str]:
        speaker, user = self.setup.speaker, self.setup.persona.name
        group = ", ".join(self.setup.group_members) or speaker.name
        others = [name for name in speaker.company if name != speaker.name]
        # In a group the newer engine leaves the user out.
        others += [] if speaker.company and self.setup.has_macro_blocks else [user]
        return {
            "user": user, "char": speaker.name, "group": group, "charifnotgroup": group,
            "groupnotmuted": ", ".join(speaker.company) or speaker.name, "notchar": ", ".join(others),
        }  # fmt: skip

    def knowing_assignments_in(self, texts: Iterable[str]) -> "Macros":
        assigned: dict[str, tuple[str, ...]] = {}
        for text in texts:
            if "{{" in text and not _has_only_names(text):
                evaluation = _Evaluation(replace(self, is_guessing=False))
                with contextlib.suppress(MacroLimitError):
                    evaluation.of_text(text)
                for name, value in evaluation.every_assignment:
                    assigned[name] = (*assigned.get(name, ()), *_options(value))
        return replace(self, assigned=assigned)

    def expand(self, text: str, escape: Callable[[str], str] = str) -> Expansion:
        """`escape` is applied to what each macro gives."""
        if not has_macros(text):
            return Expansion(text)
        if _has_only_names(text):
            return Expansion(_NAME.sub(lambda found: escape(self.names[found[1]]), text))
        try:
            return self.evaluate(text, escape)
        except MacroLimitError as error:
            return (
                Expansion(text, problem=str(error)) if self.is_guessing else Expansion("", (text,), problem=str(error))
            )

    def evaluate(self, text: str, escape: Callable[[str], str] = str) -> Expansion:
        """The rules in full. Raises MacroLimitError."""
        evaluation = _Evaluation(self)
        value = evaluation.of_text(text, escape)
        gaps = [piece for piece in value if isinstance(piece, _Gap)]
        first, *others = "".join(piece if isinstance(piece, str) else _GAP for piece in value).split(_TRIM)
        if others:
            inner = (piece.strip("\r\n") for piece in others[:-1])
            first = "".join((first.rstrip("\r\n"), *inner, others[-1].lstrip("\r\n")))
        text = _ESCAPED_BRACE.sub(r"\1", first) if self.setup.has_macro_blocks else first
        unknown: list[str] = []
        remaining = iter(gaps)

        def take_out(word: re.Match[str]) -> str:
            unknown.extend(word[1] + option + word[2] for option in next(remaining, _Gap(("",))).options)
            return " "

        sure = _AROUND_GAP.sub(take_out, text) if gaps else text
        around = _in_context(text.split(_GAP), gaps)
        return Expansion(sure, tuple(unknown), evaluation.is_momentary, "", *around, _has_variable(gaps))


def _known(value: _Value) -> str | None:
    return "".join(cast(list[str], value)) if all(isinstance(piece, str) for piece in value) else None


def _options(value: _Value) -> tuple[str, ...]:
    """Texts that between them hold all that the value can, the best guess first."""
    likely = "".join(piece if isinstance(piece, str) else piece.options[0] for piece in value)
    if _known(value) is not None:
        return (likely.replace(_TRIM, ""),)
    frame = "".join(piece if isinstance(piece, str) else " " for piece in value)
    inner = (option for piece in value if isinstance(piece, _Gap) for option in piece.options)
    return tuple(dict.fromkeys(text.replace(_TRIM, "") for text in (likely, frame, *inner)))


def _trimmed(value: _Value) -> _Value:
    value = [piece for piece in value if piece != ""]
    if (known := _known(value)) is not None:
        return [trim(known)]
    first, *_ = value
    value[0] = first.lstrip() if isinstance(first, str) else first
    value[-1] = value[-1].rstrip() if isinstance(value[-1], str) else value[-1]
    return value


class _Evaluation:
    """Of one text. Variables that it sets are known for the rest of it."""

    def __init__(self, macros: Macros) -> None:
        self._macros = macros
        self._setup = macros.setup
        self._variables: dict[str, _Value] = {}
        self._depth = 0
        self._spent = 0
        self._is_inside_card = False
        self.every_assignment: list[tuple[str, _Value]] = []
        self.is_momentary = False

    def of_text(self, text: str, escape: Callable[[str], str] = str) -> _Value:
        value: _Value = []
        for node in parse_macros(text.replace(_GAP, "\ufffd"), blocks=self._setup.has_macro_blocks):
            own = self._of([node])
            value += own if isinstance(node, str) else [escape(p) if isinstance(p, str) else p for p in own]
        return value

    def _of(self, nodes: Nodes) -> _Value:
        value: _Value = []
        for node in nodes:
            if isinstance(node, str):
                value.append(node)
                continue
            self._depth += 1
            check_depth(self._depth)
            own = self._of_macro(node)
            self._depth -= 1
            self._spent += 1 + sum(len(p) if isinstance(p, str) else sum(map(len, p.options)) + 1 for p in own)
            if self._spent > LONGEST_EXPANSION:
                raise MacroLimitError(f"its macros give more than the limit of {LONGEST_EXPANSION:,} characters")
            value += own
        return value

    def _gap(self, *options: str, else_gives: int = 0, is_variable: bool = False) -> _Value:
        gap = _Gap(tuple(dict.fromkeys(options)), else_gives, is_variable)
        return [options[0]] if self._macros.is_guessing else [gap]

    def _of_macro(self, macro: Macro) -> _Value:
        name, has_blocks = macro.name, self._setup.has_macro_blocks
        is_newer = name in ("if", "else") or name[:1] in (".", "$")
        if not is_macro_name(name) or (is_newer and not has_blocks) or (name == "if" and not macro.arguments):
            return self._as_written(macro)
        if name in SILENT_MACROS:
            return self._as_written(macro) if name == "noop" and macro.arguments else []
        if name == "if":
            return self._of_condition(macro)
        arguments = [_trimmed(self._of(nodes)) for nodes in (*macro.arguments, *(macro.branches or ())[:1])]
        if name[0] in ".$":
            return self._of_short_variable(name, arguments)
        if (found := VARIABLE_MACRO.fullmatch(name)) and arguments:
            if len(arguments) > 2 and not found[3]:
                return self._as_written(macro)
            if found[1] in ("set", "add") and len(arguments) == 1:
                return self._gap(*_options(self._as_written(macro)), "")
            variable = ("$" if found[2] else ".") + _options(arguments[0])[0]
            verb = found[1] if not found[3] or found[1] == "set" else "part"
            return self._of_variable(verb, variable, arguments[-1] if len(arguments) > 1 else [])
        if name in ("random", "pick") and arguments:
            options = [option for argument in arguments for option in _options(argument)]
            choices = (
                [trim(item) for option in options for item in option.split(",")] if len(arguments) == 1 else options
            )
            return (
                self._gap(*choices, is_variable=_has_variable(chain(*arguments))) if len(choices) > 1 else [choices[0]]
            )
        return self._of_plain(name, arguments) or self._as_written(macro)

    def _as_written(self, macro: Macro) -> _Value:
        return ["{{", *self._of(macro.inside), "}}"]

    def _of_plain(self, name: str, arguments: list[_Value]) -> _Value:
        argument = _options(arguments[0])[0] if arguments else ""
        if name in self._macros.names:
            # What follows a name is sometimes dropped, as in `{{char's}}`, and sometimes spoils the macro.
            is_dropped = argument[:1] in ("'", ".")
            return [self._macros.names[name]] if is_dropped or not arguments else []
        if name in ("newline", "space"):
            times = int(argument) if argument.isdecimal() and len(argument) < 5 else 1
            return [("\n" if name == "newline" else " ") * times]
        if name == "trim":
            return arguments[0] if arguments else [_TRIM]
        if name == "reverse" and arguments:
            options = [option[::-1] for option in _options(arguments[0])]
            return [options[0]] if _known(arguments[0]) is not None else self._gap(*options)
        if name in MOMENT_MACROS:
            self.is_momentary = True
            moment = self._macros.moment
            return [moment[MOMENT_MACROS.index(name)].replace(_GAP, "\ufffd")] if moment else self._gap("")
        if name in CARD_MACROS:
            if self._is_inside_card:
                return [""]
            self._is_inside_card = True
            texts = self._setup.texts | {AUTHORS_NOTE: self._setup.note.text}
            value = self.of_text(texts.get(CARD_MACROS[name], ""))
            self._is_inside_card = False
            if name in ("greeting", "charfirstmessage") and arguments:
                return self._gap(*_options(value), texts.get("alternate greetings", ""))
            # The examples are written out with the separator of the context template.
            return (
                [*self._gap("***\n", ""), *value, *self._gap("\n", "")]
                if name == "mesexamples" and any(value)
                else value
            )
        return self._gap(
            "", f" {UNSAVED_MACROS.get(name, '')} ", else_gives=_A_NUMBER if name in NUMBER_MACROS else _ANY_TEXT
        )

    def _of_condition(self, macro: Macro) -> _Value:
        if macro.branches is None and len(macro.arguments) < 2:
            return self._as_written(macro)
        branches = macro.branches or (macro.arguments[1], [])
        condition = _trimmed(self._of(macro.arguments[0]))
        if isinstance(condition[0], str) and condition[0].startswith("!"):
            condition, branches = _trimmed([condition[0][1:], *condition[1:]]), (branches[1], branches[0])
        word = _known(condition) or ""
        if re.fullmatch(r"[.$]?[A-Za-z][\w-]*", word) and is_macro_name(
            name := word if word[0] in ".$" else word.lower()
        ):
            condition = self._of([Macro(name, [], [word])])
        is_false = trim(_options(condition)[0]).lower() in _FALSE
        if _known(condition) is not None:
            value = self._of(branches[is_false])
            if str(macro.inside[0]).lstrip().startswith("#"):
                return value or [""]
            return _trimmed([textwrap.dedent(known)] if (known := _known(value)) else value)
        options: list[str] = []
        before, changed, is_variable = self._variables, set(), False
        for branch in (branches[is_false], branches[not is_false]):
            self._variables = dict(before)
            value = _trimmed(self._of(branch))
            options += _options(value)
            is_variable |= _has_variable(value)
            changed |= {name for name, value in self._variables.items() if before.get(name) is not value}
        self._variables = {name: value for name, value in before.items() if name not in changed}
        return self._gap(*options, is_variable=is_variable)

    def _of_short_variable(self, variable: str, arguments: list[_Value]) -> _Value:
        """`{{.x}}`, `{{.x = 1}}`, `{{.x || fallback}}`, `{{.x > 3}}` and the like."""
        if not arguments:
            return self._of_variable("get", variable, [])
        first, *rest = arguments[0]
        operator = _ASSIGNMENT.match(first) if isinstance(first, str) else None
        if operator is None:
            held = self._of_variable("get", variable, [])
            has_fallback = isinstance(first, str) and first.lstrip().startswith(("||", "??"))
            options = (*_options(held), *_options(arguments[0]), "true", "false")
            return self._gap(*options, is_variable=has_fallback and _has_variable(held))
        value = _trimmed([operator.string[operator.end() :], *rest])
        self._of_variable("set" if operator[1] == "=" else "add", variable, value)
        return self._of_variable("get", variable, []) if len(operator[1]) == 3 else [""]

    def _of_variable(self, verb: str, variable: str, value: _Value) -> _Value:
        """`variable` starts with a dot, or with a dollar if it is global."""
        latest, assigned = self._setup.variables.get(variable, ""), self._macros.assigned.get(variable, ())
        if variable in self._variables:
            current = self._variables[variable]
        elif self._setup.variables_are_current and not assigned:
            current = [latest]
        else:
            others = _ANY_TEXT if to_number(latest) is None else _A_NUMBER
            current = self._gap(latest, "", *assigned, else_gives=others, is_variable=True)
        if verb == "get":
            # A value that reads as a number comes back as one.
            number = to_number(_known(current))
            return current if number is None else [stringify(number)]
        if verb in ("has", "part", ""):
            is_variable = verb == "part" and _has_variable(current)
            return self._gap(
                "true" if latest else "false", "true", "false", *_options(current), is_variable=is_variable
            )
        self.every_assignment.append((variable, value))
        if verb in ("set", "delete", "flush"):
            self._variables[variable] = value
        else:
            options, is_variable = (
                (*_options(current), *_options(value)),
                verb == "add" and _has_variable((*current, *value)),
            )
            self._variables[variable] = self._gap(*options, else_gives=_A_NUMBER, is_variable=is_variable)
        return self._variables[variable] if verb in ("inc", "dec") else [""]

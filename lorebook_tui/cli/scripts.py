"""Prints a script for SillyTavern, and what is left to do by hand."""

from collections.abc import Sequence

from lorebook_tui.analysis.what_if.delivery import Delivery
from lorebook_tui.analysis.what_if.patch import Edit, NewEntry, notes_on, steps_of
from lorebook_tui.cli.output import complain, print_utf8


def print_script(delivery: Delivery) -> None:
    # Not through a console's code page, which would spell some letters out.
    print_utf8(delivery.text + "\n" if delivery.text else "")
    say_what_is_left([delivery.how if delivery.text else "No command is needed."], delivery.edits, delivery.by_hand)


def say_what_is_left(notes: list[str], edits: list[Edit], by_hand: Sequence[Edit | NewEntry]) -> None:
    for note in (*notes, *notes_on(edits)):
        complain("note", note)
    for step in steps_of(by_hand, {}):
        complain("warning", f"do this by hand: {step}", limit=10**7)

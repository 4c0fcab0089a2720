"""How the timeline's states are drawn."""

from lorebook_tui.analysis.views.cells import CELL_GLYPHS, Cell
from lorebook_tui.ui.look import Piece

CELL_STYLES = {
    Cell.IDLE: "dim", Cell.DELAYED: "dim", Cell.COOLING: "key", Cell.CONSTANT: "key", Cell.HELD: "pin",
    Cell.UNCERTAIN: "bold warn", Cell.RENEWED: "pin", Cell.TRIGGERED: "good", Cell.GROUP: "bad", Cell.BUDGET: "bad",
    Cell.NOT_SENT: "bold bad", Cell.LOST: "whatif", Cell.GAINED: "whatif", Cell.PULLED_IN: "good",
    Cell.NOT_INSERTED: "bold bad",
}  # fmt: skip


def cell_piece(cell: Cell) -> Piece:
    return CELL_GLYPHS[cell][0], CELL_STYLES[cell]

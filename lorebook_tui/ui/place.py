"""Where the user is in a chat, and the snapshot that goes with it."""

from typing import NamedTuple

from lorebook_tui.analysis.inspection import Inspection
from lorebook_tui.analysis.selection import turn_for
from lorebook_tui.analysis.views.snapshot_view import (
    SnapshotView,
    default_source,
    recorded_view,
    replayed_view,
    scene_view,
)
from lorebook_tui.models.chat import Chat, Turn
from lorebook_tui.models.story import Story
from lorebook_tui.replay.answers.basis import RECORDED, REPLAYED


class Place(NamedTuple):
    message: int = 0
    # None for the chosen one.
    swipe: int | None = None
    # On the row of the scene that this message ends.
    on_scene: bool = False

    def turn(self, chat: Chat) -> Turn | None:
        if self.on_scene or not chat.messages:
            return None
        return turn_for(chat, self.message, None if chat.messages[self.message].is_user else self.swipe)

    def within(self, chat: Chat) -> "Place":
        """The nearest place that exists in this version of the chat."""
        if self.message >= len(chat.messages):
            return Place(max(len(chat.messages) - 1, 0))
        message = chat.messages[self.message]
        swipe = self.swipe if (self.swipe or 0) < len(message.swipes) else None
        return Place(self.message, swipe, self.on_scene and message.scene is not None)


def source_for(story: Story, turn: Turn, preferred: str | None) -> str:
    """A what-if changes only the replay, so that is what is shown while one is in force."""
    wants_replay = (preferred or (REPLAYED if story.altered else RECORDED)) == REPLAYED
    has_generation = story.chat.messages[turn.message].swipes[turn.swipe].generated
    return REPLAYED if wants_replay and has_generation else default_source(story.chat, turn)


def view_at(place: Place, story: Story, inspection: Inspection | None, preferred: str | None) -> SnapshotView | None:
    """None if there is no data, or none yet. Raises InputError if the snapshot's file has changed."""
    if place.on_scene:
        scene = story.chat.messages[place.message].scene
        return scene_view(story, scene.scan) if scene and scene.scan else None
    turn = place.turn(story.chat)
    if turn is None:
        return None
    if source_for(story, turn, preferred) == RECORDED:
        return recorded_view(story, turn, inspection)
    return replayed_view(inspection, turn) if inspection else None

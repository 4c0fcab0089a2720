from rich.segment import Segment
from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class Framed(Widget):
    """Lines within a border and padding.

    Textual works the frame out anew for every line, which slows every key press. Here it does so for the first
    line, and the others borrow that one's edges.
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        # A copy of what is slow to ask Textual for on every line.
        self.inner_width = 0
        self._painted: dict[tuple[Segment, ...], Strip] = {}

    def line_segments(self, y: int) -> list[Segment]:
        """Exactly `inner_width` wide."""
        raise NotImplementedError

    def on_resize(self) -> None:
        self.inner_width = self.size.width

    def render_line(self, y: int) -> Strip:
        return Strip(self.line_segments(y))

    def render_lines(self, crop: Region) -> list[Strip]:
        (width, height), gutter = self.region.size, self.gutter
        rows = height - gutter.height
        # Just after a resize, the lines still have their old width.
        if crop != Region(0, 0, width, height) or rows < 2 or self.inner_width != width - gutter.width:
            return super().render_lines(crop)
        strips = super().render_lines(Region(0, 0, width, gutter.top + 1))
        left, right = strips[-1].crop(0, gutter.left), strips[-1].crop(width - gutter.right, width)
        edges = (*left, *right)
        filters, background = self.get_line_filters(), self.background_colors[1]
        before, self._painted = self._painted, {}
        for y in range(1, rows):
            segments = self.line_segments(y)
            key = (*edges, *segments)
            strip = before.get(key)
            if strip is None:
                for line_filter in filters:
                    segments = line_filter.apply(segments, background)
                strip = before[key] = Strip([*left, *segments, *right], width)
            strips.append(self._painted.setdefault(key, strip))
        if gutter.bottom:
            strips += super().render_lines(Region(0, height - gutter.bottom, width, gutter.bottom))
        return strips


class Box(Framed, Vertical):
    """A frame whose inside is covered by other widgets."""

    def line_segments(self, y: int) -> list[Segment]:
        return [Segment(" " * self.inner_width)]

"""Three-valued logic. `min` is "and", `max` is "or", and `YES - x` is "not".

The engine is written in these values, so that one pass over the rules covers every outcome of the dice.
When nothing is uncertain they are only ever NO and YES, and the replay is exact.
"""

from typing import Final

Truth = int
NO: Final = 0
MAYBE: Final = 1
YES: Final = 2


def between(surely: bool, possibly: bool) -> Truth:
    return YES if surely else MAYBE if possibly else NO

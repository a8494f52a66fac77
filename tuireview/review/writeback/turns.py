"""Says after how many of the user's messages an accepted call comes in a golden: its turn.

A call that is new, moved or early gets the turn that it has in the candidate. The golden's other
calls stay, unless they are in the way. Say the golden looks an order up before the user's "yes",
and the candidate cancels it after that and only then looks it up. The cancellation belongs after
the "yes" and before the lookup, so the lookup shifts with it.

`i` is always an index of the golden's calls, and `j` one of the candidate's.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby

from tuireview.compare import timing
from tuireview.compare.align import Slot
from tuireview.compare.findings import Change
from tuireview.compare.normalized_run import NormalizedRun
from tuireview.model import Message, Run


class Turns:
    """The turns of a golden's calls, once some changes of a candidate's run are accepted."""

    def __init__(
        self,
        golden: NormalizedRun,
        source: NormalizedRun,
        slots: Sequence[Slot],
        changes: Sequence[Change],
    ) -> None:
        old, new = timing.user_messages(golden.run), timing.user_messages(source.run)
        self._old, self._new = _turns(golden, old), _turns(source, new)
        self._is_same_script = timing.is_same_script(old, new)
        self._batches = source.batches
        self._kept = {slot.right: slot.left for slot in slots if slot.kind == "kept"}
        self.shifted: dict[int, int] = {}
        """The kept calls that change their turn, each with the `i` near which it goes."""
        joining = {c.right for c in changes if c.kind == "batch" and c.sensitive}
        if not self._is_same_script:
            self._guess(len(old) - _ends_with_goodbye(golden.run), joining)
        elif old:
            placed = joining | {c.right for c in changes if c.kind in ("add", "move", "turn")}
            early = {change.right for change in changes if change.kind == "turn"}
            writes = timing.early_writes("", golden, source, slots)
            self._settle(placed, {c.right: c.before for c in writes if c.right not in early})

    def of(self, j: int) -> int:
        """Return the turn that a kept or placed call will have."""
        stays = j in self._kept and j not in self.shifted
        return self._old[self._kept[j]] if stays else self._new[j]

    def after(self, j: int, i: int) -> int:
        """Return the turn of a placed call that follows `i`, or -1. A guess is never earlier."""
        return self.of(j) if self._is_same_script or i < 0 else max(self.of(j), self._old[i])

    def anchor(self, near: int, turn: int) -> int:
        """Return the nearest `i`, or -1, whose line a call can follow and be in a turn."""
        first, last = bisect_left(self._old, turn) - 1, bisect_right(self._old, turn) - 1
        return min(max(near, first), last) if self._is_same_script else near

    def allows(self, j: int, turn: int) -> bool:
        """Whether a placed call may join a batch of a turn. A guess gives way to a later one."""
        return self._new[j] == turn or (self._new[j] < turn and not self._is_same_script)

    def in_golden(self, i: int) -> int:
        return self._old[i]

    def _settle(self, placed: set[int], waits: dict[int, int]) -> None:
        """Shift the calls that are parallel with the placed ones, or in their way.

        A write in an earlier turn is a finding of its own. So until that is accepted it `waits` in
        the golden's turn, and so does every call after it.
        """
        present = sorted(placed.union(self._kept))
        groups = [list(own) for _, own in groupby(present, self._batches.__getitem__)]
        least = 0
        for group in groups:
            least = max(least, *(waits.get(j, 0) for j in group))
            for j in group:
                self._new[j] = max(self._new[j], least)
        for sign in (1, -1):  # First what is in the way of a later turn, then of an earlier one.
            bound = None
            for group in groups[::sign]:
                kept = {j: self._kept[j] for j in group if j in self._kept and j not in waits}
                is_in_the_way = bound is not None and any(
                    sign * self._old[i] < sign * bound for i in kept.values()
                )
                if is_in_the_way or not placed.isdisjoint(group):
                    bound = self._new[group[0]]
                    self.shifted |= {j: i for j, i in kept.items() if self._old[i] != bound}

    def _guess(self, last_turn: int, joining: set[int]) -> None:
        """Count the turns of another conversation as if it were the golden's.

        Calls that become parallel meet in the turn of the last of them.
        """
        self._new = [min(turn, last_turn) for turn in self._new]
        for batch in {self._batches[j] for j in joining}:
            mates = {j: i for j, i in self._kept.items() if self._batches[j] == batch}
            turn = self._old[last := max(mates.values())]
            for j in mates if self._old[min(mates.values())] < turn else ():
                self.shifted[j], self._new[j] = last, turn


def _turns(run: NormalizedRun, messages: Sequence[Message]) -> list[int]:
    starts = [message.before_call for message in messages]
    return [bisect_right(starts, at) for at in range(len(run.calls))]


def _ends_with_goodbye(run: Run) -> bool:
    """Whether the user spoke once more after the agent's final reply, so that no call follows."""
    last = run.messages[-2:]
    return (
        [each.role for each in last] == ["assistant", "user"]
        and last[0].content == run.reply
        and last[0].before_call == len(run.calls)
    )

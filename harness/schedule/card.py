"""How the jobs on one device share its time and its memory.

Jobs check side by side, and are timed one at a time, in the order in which they ask. So they move
in groups: all who have come to check during a row of timings go together after it.
"""

import contextlib
import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from harness.core.hardware import Hardware
from harness.judge.protocol import Access, Footprint
from harness.process import locks
from harness.schedule.work import Cancellation

# The rest is for every process's context, which is not reserved.
_RESERVABLE_SHARE = 0.8
# A job that needs less than this share does not queue for memory behind a large one.
_SMALL_SHARE = 0.02
# A large job starts its processes only if those ahead need no more than this many cards.
# Any sooner, its two CUDA contexts would only take memory from them.
_CARDS_AHEAD = 2
# The timed calls of both sides keep this many of their tensors, up to a limit (`hold_addresses`).
_HELD_CALLS, _MOST_HELD_BYTES = 32, 2 << 30


def needed_bytes(footprint: Footprint) -> int:
    """The one estimate of a job's memory."""
    both = footprint.input_bytes + footprint.output_bytes
    # Three models: a pristine one, and one for each side. As many again serve for reruns.
    models = 3 * footprint.weights_bytes
    # The draw and its shared copy; a call on each side; a rerun in float64, at twice the size.
    calls = footprint.input_bytes + both + 4 * footprint.call_bytes + footprint.more_bytes
    block = footprint.block_calls * footprint.input_bytes + footprint.shelf_bytes
    return models + calls + block + min(_HELD_CALLS * both, _MOST_HELD_BYTES)


class Sharing:
    def __init__(self, hardware: Hardware, now: Callable[[], float] = time.monotonic) -> None:
        self.hardware, self.now = hardware, now
        self.capacity_bytes = int(hardware.memory_bytes * _RESERVABLE_SHARE)
        self.changed = threading.Condition()
        self.seats: list[Seat] = []
        self.order = itertools.count()

    @contextlib.contextmanager
    def seat(
        self, cancellation: Cancellation, *, alone: bool, again: bool = False, likely_bytes: int = 0
    ) -> Iterator["Seat"]:
        """A job's place on the device. With `alone`, it waits until all earlier jobs have left.

        One that comes `again` goes before those who have not begun. So the device is emptied only
        once for all who need it alone at the same time.
        """
        seat = Seat(self, cancellation, alone, min(likely_bytes, self.capacity_bytes))
        with contextlib.ExitStack() as stack:
            stack.enter_context(cancellation.stopping(self._wake))
            with self.changed:
                self.seats.append(seat)
                if again:
                    seat.has_begun = True
                    self.seats.sort(key=lambda one: not one.has_begun)
            stack.callback(self._leave, seat)
            seat.wait_until(lambda: self._may_sit(seat))
            if not self.hardware.kind.is_host:  # Other runs on the card hold memory too.
                lock = locks.exclusive if alone else locks.shared
                stack.enter_context(cancellation.holding(lock(f"{self.hardware.uuid}.memory")))
            yield seat

    def is_small(self, size_bytes: int) -> bool:
        return size_bytes <= _SMALL_SHARE * self.capacity_bytes

    def _may_sit(self, seat: "Seat") -> bool:
        earlier = self.seats[: self.seats.index(seat)]
        ahead_bytes = sum(one.needed_bytes for one in earlier)
        if ahead_bytes > _CARDS_AHEAD * self.capacity_bytes and not self.is_small(
            seat.needed_bytes
        ):
            return False
        if not (earlier if seat.alone else any(one.alone for one in earlier)):
            seat.has_begun = True
            return True
        return False

    def _leave(self, seat: "Seat") -> None:
        seat.use("none")
        with self.changed:
            self.seats.remove(seat)
            self.changed.notify_all()

    def _wake(self) -> None:
        with self.changed:
            self.changed.notify_all()


class Seat:
    """One thread uses it. Its waits raise `Cancelled`."""

    def __init__(
        self, sharing: Sharing, cancellation: Cancellation, alone: bool, likely_bytes: int
    ) -> None:
        self.alone = alone
        self.needed_bytes = likely_bytes
        """The memory that it last asked for, or a guess until it has asked for its calls."""
        self.has_begun = False
        """Whether its job has had the device, now or before."""
        self.beside_others_s = 0.0
        """For how long it has used the device while another job did too."""
        self.seconds: dict[str, float] = defaultdict(float)
        """How long it has had each kind of access, and `waiting`."""
        self.reserved_bytes = self._lasting_bytes = 0
        self._sharing, self._cancellation = sharing, cancellation
        self._access: Access = "none"
        self._wanted: Access = "none"
        self._asked = 0  # Its place in the order of events.
        self._is_being_timed = False
        self._memory_asked, self._lacks_memory = 0, False
        self._since = sharing.now()
        self._locks = contextlib.ExitStack()

    @property
    def has_company(self) -> bool:
        return any(one._access != "none" for one in self._others())

    @property
    def has_neighbours(self) -> bool:
        """Whether any other job has a seat, or waits for one."""
        return bool(self._others())

    @property
    def has_all_memory(self) -> bool:
        return self.reserved_bytes >= self._sharing.capacity_bytes

    def use(self, access: Access) -> None:
        """Gives up the access that it has, and waits for this one."""
        if access == self._access:
            return
        sharing, hardware = self._sharing, self._sharing.hardware
        self._locks.close()
        with sharing.changed:
            self._switch_to("none")
            self._wanted = access
            # One that only paused its timing keeps its place. Or none would end before all had
            # been timed, and the card would stand idle while the next jobs all started at once.
            if access == "shared" or (access == "exclusive" and not self._is_being_timed):
                self._asked, self._is_being_timed = next(sharing.order), access == "exclusive"
            if access == "none":
                return
            try:
                self.wait_until(self._may_share if access == "shared" else self._may_exclude)
                self._switch_to(access)
            finally:
                self._wanted = "none"
                sharing.changed.notify_all()
        began = sharing.now()
        if access == "exclusive" or not hardware.kind.is_host:
            lock = locks.exclusive if access == "exclusive" else locks.shared
            self._locks.enter_context(self._cancellation.holding(lock(hardware.uuid)))
        with sharing.changed:  # That was a wait for other runs, and no use of the device.
            waited_s = sharing.now() - began
            self.seconds["waiting"] += waited_s
            self.seconds[access] -= waited_s

    def reserve(self, size_bytes: int, *, lasting: bool = False) -> None:
        """Gives up its reservation, and waits for this one. Later ones add to a `lasting` one."""
        sharing = self._sharing
        kept_bytes = 0 if lasting else self._lasting_bytes
        size_bytes = min(kept_bytes + size_bytes, sharing.capacity_bytes)
        with sharing.changed:
            self.reserved_bytes = kept_bytes
            self.needed_bytes = max(size_bytes, self.needed_bytes if lasting else 0)
            self._memory_asked, self._lacks_memory = next(sharing.order), True
            sharing.changed.notify_all()
            try:
                self.wait_until(lambda: sharing.is_small(size_bytes) or self._may_have(size_bytes))
                self.reserved_bytes = size_bytes
                self._lasting_bytes = size_bytes if lasting else kept_bytes
            finally:
                self._lacks_memory = False
                sharing.changed.notify_all()

    def wait_until(self, condition: Callable[[], bool]) -> None:
        sharing = self._sharing
        with sharing.changed:
            began = sharing.now()
            sharing.changed.wait_for(lambda: self._cancellation.is_set or condition())
            self.seconds["waiting"] += sharing.now() - began
        self._cancellation.check()

    def _may_have(self, size_bytes: int) -> bool:
        sharing = self._sharing
        holders = [one for one in self._others() if not sharing.is_small(one.reserved_bytes)]
        running = [one for one in holders if not one._lacks_memory]
        fits = sum(one.reserved_bytes for one in holders) + size_bytes <= sharing.capacity_bytes
        # A job that waits with its weights on the card skips the line. If every holder is waiting,
        # none would ever free any memory, so it goes ahead even if it does not fit.
        if not sharing.is_small(self.reserved_bytes):
            return fits or not running
        # The first in line may have to wait for a holder that asked before it did. For as long
        # as that holder stays, later jobs may take what is spare.
        first = min(one._memory_asked for one in sharing.seats if one._lacks_memory)
        return fits and any(one._memory_asked <= first for one in [self, *running])

    def _may_share(self) -> bool:
        others = self._others()
        if any(one._access == "exclusive" for one in others):
            return False
        timers = [one._asked for one in others if one._wanted == "exclusive"]
        # A job that waits to be timed must wait for those who came before it in any case. While
        # one of those is still checking, others may join in.
        sharers = [self, *(one for one in others if one._access == "shared")]
        return not timers or any(one._asked < min(timers) for one in sharers)

    def _may_exclude(self) -> bool:
        ahead = any(one._wanted != "none" and one._asked < self._asked for one in self._others())
        return not ahead and not self.has_company

    def _switch_to(self, access: Access) -> None:
        sharing, now = self._sharing, self._sharing.now()
        users = [one for one in sharing.seats if one._access != "none"]
        for one in users:
            one.seconds[one._access] += now - one._since
            one.beside_others_s += now - one._since if len(users) > 1 else 0
            one._since = now
        self._access, self._since = access, now
        sharing.changed.notify_all()

    def _others(self) -> list["Seat"]:
        return [one for one in self._sharing.seats if one is not self]

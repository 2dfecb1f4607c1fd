"""A waiting line that is fair between callers and keeps a problem's jobs together."""

from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")

# A group takes no more than this, so that a stream of one problem cannot starve the others.
_LARGEST_GROUP = 64


@dataclass
class _Group(Generic[Item]):
    items: deque[Item] = field(default_factory=deque)
    joined: int = 0


class Line(Generic[Item]):
    """Callers take turns. Within a caller's turn, groups go in the order of their first item."""

    def __init__(self) -> None:
        self._callers: OrderedDict[Hashable, deque[tuple[Hashable, _Group[Item]]]] = OrderedDict()
        self._open: dict[Hashable, _Group[Item]] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def push(self, item: Item, caller: Hashable, group: Hashable) -> None:
        key = caller, group
        if key not in self._open or self._open[key].joined >= _LARGEST_GROUP:
            self._open[key] = _Group()
            self._callers.setdefault(caller, deque()).append((key, self._open[key]))
        self._open[key].items.append(item)
        self._open[key].joined += 1
        self._length += 1

    def pop(self) -> Item:
        caller, groups = self._callers.popitem(last=False)
        key, group = groups[0]
        item = group.items.popleft()
        if not group.items:
            groups.popleft()
            if self._open[key] is group:
                del self._open[key]
        if groups:
            self._callers[caller] = groups
        self._length -= 1
        return item

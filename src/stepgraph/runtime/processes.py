"""Sharing work among the processes that `torchrun` or `accelerate launch` started. Without them, it is a plain loop."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from stepgraph.errors import require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_joined = False


def join(device: str | None) -> bool:
    """Meet the other processes, if there are any, and take this one's accelerator. Return whether it is the first."""
    global _joined
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return True
    require_extra("torch", "Work in several processes")
    from accelerate import PartialState
    from accelerate.utils import is_cuda_available, is_xpu_available

    _joined = True
    on_cpu = device == "cpu" or not (is_cuda_available() or is_xpu_available())  # Or each would work alone.
    return bool(PartialState(cpu=on_cpu).is_main_process)


def share(work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result]:
    """`work(items)`, each process doing a part and all getting the whole.

    After `join`, all processes must call it with the same items.
    """
    if not _joined:
        return list(work(items))
    from accelerate import PartialState
    from accelerate.utils import gather_object

    state = PartialState()
    start, stop = (len(items) * (state.process_index + edge) // state.num_processes for edge in (0, 1))
    return list(gather_object(list(work(items[start:stop]))))


def share_lazily(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map(work, items)`, shared out a few items at a time, so that large results need not all be in memory."""
    window = 4 * int(os.environ["WORLD_SIZE"]) if _joined else 1
    for start in range(0, len(items), window):
        yield from share(lambda part: [work(item) for item in part], items[start : start + window])

"""What a peer is, and the list of them."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def cores() -> int:
    """How many threads a peer may use."""
    return int(os.environ["RAYON_NUM_THREADS"])


@dataclass
class Problem:
    """A workload's call, with its options, and its inputs."""

    call: dict[str, Any]
    inputs: list[Array]
    files: list[str]

    @property
    def array(self) -> Array:
        return self.inputs[0]


@dataclass
class Ready:
    """A peer set up on a problem."""

    run: Callable[[], Any]
    """The call that is timed. It returns when the work is done."""

    answer: Callable[[Any], Any] = lambda result: result
    """Turns what `run` returned into the workload's answer, or its leading values."""

    expected: Array | None = None
    """Replaces the workload's answer, for a peer with conventions of its own."""


Setup = Callable[[Problem], Ready | None]
"""Returns `None` if the peer has no such call."""

PEERS: dict[tuple[str, bool], dict[str, Setup]] = defaultdict(dict)


def peer(name: str, *calls: str, gpu: bool = False) -> Callable[[Setup], Setup]:
    """Enters a function as the peer `name` of each call."""

    def enter(setup: Setup) -> Setup:
        for call in calls:
            PEERS[call, gpu][name] = setup
        return setup

    return enter

"""Times Thalweg beside its peers, checks the answers, and reports peak memory.

A job is a function in benchmarks/jobs that makes its data and returns a race:

    @job("ridge 1M × 50", target=2.5)
    def ridge():
        X, y = data.regression(1_000_000, 50)
        return Race(
            ours=lambda: thalweg.Ridge().fit(X, y),
            peers={"scikit-learn": lambda: linear_model.Ridge().fit(X, y)},
            loss=lambda model: np.mean((model.predict(X) - y) ** 2),
            memory=X.nbytes / 4,
        )
"""

import gc
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

JOBS: dict[str, tuple[Callable[[], "Race"], float]] = {}
SLOW = 2.0  # seconds; a slower contestant runs once, since warming up would hardly change it
ROUNDS = 3


@dataclass
class Race:
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    loss: Callable[[Any], float]  # of what a contestant returned; lower is better
    slack: float = 1e-9  # the share by which two losses may differ and still be level
    memory: float | None = None  # the most bytes that we may use on top of the data
    seconds: float | None = None  # the most that we may take, whatever the peers do


def job(name: str, target: float) -> Callable[[Callable[[], Race]], Callable[[], Race]]:
    """Register a race, in which we should be `target` times as fast as the fastest peer."""

    def register(make: Callable[[], Race]) -> Callable[[], Race]:
        JOBS[name] = make, target
        return make

    return register


@dataclass
class Result:
    loss: float
    peak: int  # bytes
    times: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return min(self.times)


def resident() -> int:
    """The bytes held by this process and the commands that it is running."""
    process, total = psutil.Process(), 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            if member is process or member.cmdline() != process.cmdline():  # not a mere fork
                total += member.memory_info().rss
    return total


def watched(call: Callable[[], Any], loss: Callable[[Any], float]) -> Result:
    """One call, while a thread watches memory."""
    gc.collect()
    sizes, done = [resident()], threading.Event()

    def watch() -> None:
        while not done.wait(0.002 if len(sizes) < 100 else 0.05):
            sizes.append(resident())

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        answer = call()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return Result(float(loss(answer)), max(sizes) - sizes[0], [seconds])


def timed(call: Callable[[], Any], last: float) -> float:
    """Seconds a call, over enough calls to be measurable."""
    time.sleep(0.15)  # the last contestant's idle threads may still be spinning
    calls = min(math.ceil(0.05 / last), 2000)
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def run(race: Race) -> dict[str, Result]:
    """Every contestant in turn, several times over, keeping each one's best time."""
    race.ours()  # loads or compiles the kernels
    calls = {"thalweg": race.ours, **race.peers}
    results = {name: watched(call, race.loss) for name, call in calls.items()}
    for round_ in range(ROUNDS):
        for name, result in results.items():
            # A peer's first call may have compiled, so one that is near the lead runs again.
            leader = min(results[peer].seconds for peer in race.peers or results)
            if result.seconds < SLOW or (
                round_ == 0 and result.seconds < min(2 * leader, 4 * SLOW)
            ):
                result.times.append(timed(calls[name], result.seconds))
    return results


def report(name: str, race: Race, target: float, results: dict[str, Result]) -> bool:
    """Print the results, and say whether every target was met."""
    print(name)
    for who, result in results.items():
        seconds, peak = f"{result.seconds:.3g} s", f"{result.peak / 1e6:.0f} MB"
        print(f"  {who:<38}{seconds:>12}{peak:>10}   loss {result.loss:.10g}")
    ours, misses = results["thalweg"], []
    if race.memory is not None and ours.peak > race.memory:
        misses.append(f"memory above {race.memory / 1e6:.0f} MB")
    if race.seconds is not None and ours.seconds > race.seconds:
        misses.append(f"longer than {race.seconds:.3g} s")
    verdict = ""
    if race.peers:
        fastest = min(race.peers, key=lambda peer: results[peer].seconds)
        peer = results[fastest]
        verdict = f"{peer.seconds / ours.seconds:.2f}× {fastest} (target {target:g}×)"
        if peer.seconds < target * ours.seconds:
            misses.append("speed")
        if not ours.loss <= peer.loss + race.slack * abs(peer.loss):
            misses.append("a worse answer")
    print(f"  => {verdict} {'MISSED: ' + ', '.join(misses) if misses else 'ok'}", flush=True)
    return not misses

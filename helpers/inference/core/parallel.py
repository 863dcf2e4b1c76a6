"""Run pieces of work here, on every core or on a cluster, with the same results."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

T = TypeVar("T")

WORTH_WORKERS = 4.0  # seconds of work left; starting workers takes about one


def run(
    function: Callable[[Any], T],
    pieces: Sequence[Any],
    workers: int | None = None,
    progress: bool = True,
    label: str = "Fitting",
    most: int | None = None,
) -> list[T]:
    """`function` of each piece, in order.

    With `workers=None`, work starts in this process and spreads to every core if it proves long.
    `most` limits how many cores that is, where their memory would add up.
    Inside `joblib.parallel_config`, all of it goes to that `backend`, and `n_jobs` sets `workers`.
    """
    backend, n_jobs = joblib.parallel.get_active_backend()
    backend = None if type(backend).__name__ == "LokyBackend" else backend  # which is the default
    workers = workers or n_jobs
    results: list[T] = []
    with progress_bar(label, "part", progress, len(pieces)) as bar:
        began = time.perf_counter()
        stay = workers == 1 or (workers is None and backend is None)
        while stay and len(results) < len(pieces):
            results.append(function(pieces[len(results)]))
            bar.update()
            left = len(pieces) - len(results)
            time_left = (time.perf_counter() - began) / len(results) * left
            stay = workers == 1 or left < 2 or time_left < WORTH_WORKERS
        if rest := pieces[len(results) :]:
            for result in _send(function, rest, backend, workers, most):
                results.append(result)
                bar.update()
    return results


def progress_bar(label: str, unit: str, wanted: bool, total: int | None = None) -> tqdm:
    """It shows on standard error, once the work has taken three seconds."""
    hidden = not wanted or bool(os.environ.get("CHOICEBOOK_QUIET"))
    return tqdm(total=total, desc=label, unit=unit, delay=3, leave=False, disable=hidden)


def _send(
    function: Callable[[Any], T],
    pieces: Sequence[Any],
    backend: Any,
    workers: int | None,
    most: int | None,
) -> Iterable[T]:
    if type(backend).__name__ == "DaskDistributedBackend":
        # joblib counts a cluster's workers once, and stays at home if it finds one. Dask's own
        # queue uses every worker that there is, including those that start later.
        futures = [backend.client.submit(function, piece, pure=False) for piece in pieces]
        return (future.result() for future in futures)
    jobs = (joblib.delayed(function)(piece) for piece in pieces)
    if backend:
        return joblib.Parallel(workers or -1, return_as="generator")(jobs)
    workers = workers or min(joblib.cpu_count(), most or len(pieces), len(pieces))
    tether = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    return joblib.Parallel(workers, return_as="generator", **tether)(jobs)


def _end_with_parent(parent: int) -> None:
    """A process that is killed cannot stop its workers, so each of them watches for that."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""Spreading work over local processes or a Dask cluster."""

import logging
import os
import pickle
import secrets
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat, takewhile
from typing import Any, TypeVar

from askance.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# About what starting a process costs. Work that ends sooner never pays for one, and the first item
# fills Numba's cache for all the others.
_ALONE_S = 1.0
_QUEUED_A_WORKER = 8
_CONNECT_S = 10
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_DIED = "a worker died, perhaps for want of memory: run again with fewer at a time"
_this_thread = threading.local()


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (−1: one a core), or the workers of the Dask `scheduler`."""

    jobs: int = -1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1 and self.jobs != -1:
            raise UsageError(f"jobs must be at least 1, or -1 for every core; got {self.jobs}")

    @property
    def n_cores(self) -> int:
        """How many cores of this machine may be used."""
        if self.jobs != -1:
            return self.jobs
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `work(item)` for each item, in order, running only a few items ahead.

        `work` is pickled, with any model that it holds, and sent to each worker once. No two
        threads share a copy of it.
        """
        if self.scheduler is not None:
            yield from _on_cluster(self.scheduler, pickle.dumps(work), items)
            return
        items, start = iter(items), time.monotonic()
        for item in items:
            yield work(item)
            if self.n_cores > 1 and time.monotonic() - start > _ALONE_S:
                break
        ahead = list(islice(items, 2))
        if len(ahead) < 2:
            yield from map(work, ahead)
        else:
            yield from _in_processes(self.n_cores, pickle.dumps(work), chain(ahead, items))


ALONE = Workers(1)


def batches(items: Any, size: int) -> list[Any]:
    """A sequence or array in order, `size` at a time."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Yield `work(item)` for each item, in order. The work must mostly release the GIL."""
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield from _in_order(lambda item: pool.submit(work, item), items, 2 * n_threads)
    finally:
        pool.shutdown(cancel_futures=True)


def prefetched(items: Iterable[Item]) -> Iterator[Item]:
    """The items, of which a thread makes the next few meanwhile. None must not be among them."""
    source = iter(items)
    made = in_threads(lambda _: next(source, None), repeat(None), 1)
    return takewhile(lambda item: item is not None, made)  # type: ignore[arg-type]


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], n_ahead: int) -> Iterator[Any]:
    futures: deque[Any] = deque()
    for item in items:
        futures.append(submit(item))
        if len(futures) > n_ahead:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


def _in_processes(jobs: int, work: bytes, items: Iterable[Any]) -> Iterator[Any]:
    from multiprocessing import Pipe

    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    lifeline, held_end = Pipe(duplex=False)
    # joblib.Parallel would send the work again with every batch of items.
    pool = ProcessPoolExecutor(
        jobs, initializer=_start_process, initargs=(work, lifeline), env=_ONE_THREAD
    )
    with pool, lifeline, held_end:
        try:
            yield from _in_order(
                partial(pool.submit, _work_in_process), items, _QUEUED_A_WORKER * jobs
            )
        except BrokenProcessPool as error:
            raise ChildProcessError(_DIED) from error


def _start_process(work: bytes, lifeline: Any) -> None:
    def end_with_parent() -> None:
        """The pipe closes when the parent wants no more results, also if it is killed."""
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=end_with_parent, daemon=True).start()
    _this_thread.work = pickle.loads(work)


def _work_in_process(item: Any) -> Any:
    return _this_thread.work(item)


def _on_cluster(scheduler: str, work: bytes, items: Iterable[Any]) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker, WorkerPlugin
    except ImportError as error:
        raise UsageError("a scheduler needs Dask: install askance's `cluster` extra") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at '{scheduler}': {error}") from error

    # Unlike scattered data, a plugin outlives any worker, and reaches those that join later.
    carrier, name = WorkerPlugin(), f"askance-{secrets.token_hex(8)}"
    carrier.work = work  # type: ignore[attr-defined]
    with client:
        if not client.nthreads():
            logging.getLogger("askance").info("Waiting for a worker to join %s.", scheduler)
            client.wait_for_workers(1)
        client.register_plugin(carrier, name)
        try:
            submit = partial(client.submit, _work_on_cluster, name=name, pure=False)
            pickled = map(pickle.dumps, items)  # or Dask would search each item for its own tasks
            n_threads = sum(client.nthreads().values())
            yield from _in_order(submit, pickled, _QUEUED_A_WORKER * n_threads)
        except KilledWorker as error:
            raise ChildProcessError(_DIED) from error
        except CancelledError as error:
            raise ConnectionError(f"the Dask scheduler at {scheduler} is gone") from error
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)


def _work_on_cluster(item: bytes, name: str) -> Any:
    from distributed import get_worker

    if getattr(_this_thread, "name", None) != name:
        _this_thread.work = pickle.loads(get_worker().plugins[name].work)  # type: ignore[attr-defined]
        _this_thread.name = name
    return _this_thread.work(pickle.loads(item))

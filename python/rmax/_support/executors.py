"""Sending work to any `concurrent.futures.Executor`, and waiting for it."""

import concurrent.futures
import copy
import importlib.util
import io
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

NO_WORKERS_TIMEOUT = 60.0
"""The seconds for which a Dask cluster may be without workers before its tasks count as lost."""

_COPYING = threading.Lock()
"""An agent refuses to be copied by two threads at once."""

_Result = TypeVar("_Result")


def check_executor(executor: object) -> None:
    if not isinstance(executor, Executor):
        advice = "; pass its get_executor()" if hasattr(executor, "get_executor") else ""
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}{advice}")
    # Python 3.14 has it as a kind of thread pool.
    if isinstance(executor, getattr(concurrent.futures, "InterpreterPoolExecutor", ())):
        raise TypeError("an InterpreterPoolExecutor cannot import NumPy or rmax; use a pool of threads or of processes")


def shares_memory(pool: Executor) -> bool:
    return isinstance(pool, ThreadPoolExecutor)


def packed(pool: Executor, value: Any) -> Any:
    """Pickles `value` for another process, so that an error in unpickling is raised inside the task.

    Otherwise the worker would quit, and Dask would wait for ever.
    """
    return value if shares_memory(pool) else pickled(value)


def pickled(value: object, reduce: Callable[[Any], Any] = lambda _: None) -> bytes:
    """`reduce` is called on each object. Unless it returns `None`, its result replaces that of `__reduce__`."""
    # Dask and Gymnasium bring cloudpickle, which can also send a lambda or what a notebook defines.
    module = importlib.import_module("cloudpickle") if importlib.util.find_spec("cloudpickle") else pickle
    usual = getattr(module.Pickler, "reducer_override", lambda *_: NotImplemented)

    class Pickler(module.Pickler):  # type: ignore[misc, name-defined]
        def reducer_override(self, item: Any) -> Any:
            return reduce(item) or usual(self, item)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def unpacked(value: Any) -> Any:
    return pickle.loads(value) if isinstance(value, bytes) else value


def own_copy(value: Any) -> Any:
    with _COPYING:
        return copy.deepcopy(value)


def raise_if_set(stop: threading.Event, _steps: int) -> None:
    """Pass this as `progress` to stop a run on another thread, since Ctrl-C reaches only the main one."""
    if stop.is_set():
        raise CancelledError


def summary(error: BaseException) -> str:
    """As text, since an exception may not survive the way back from a worker."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def finishing(
    pool: Executor, tasks: Iterable[Callable[[], Callable[[], _Result]]]
) -> Generator[tuple[int, Future[_Result]], None, None]:
    """Makes and submits each task, and gives its position and its future as it ends, in whatever way.

    Closing this cancels the tasks that have not begun.
    """
    positions: dict[Future[_Result], int] = {}
    # `as_completed` would wait for ever for a future that a pool cancels as it shuts down.
    done: queue.SimpleQueue[Future[_Result]] = queue.SimpleQueue()
    try:
        for position, make_task in enumerate(tasks):
            try:
                # One opaque callable, as Dask would look for tasks of its own among separate arguments.
                future = pool.submit(partial(_run_task, uuid.uuid4(), make_task()))
            except Exception as error:  # The task cannot be pickled, or the pool is broken.
                future = _failed(error)
            positions[future] = position
            future.add_done_callback(done.put)
        while positions:
            try:
                future = _next_done(pool, done)
            except Exception as error:  # The cluster has no workers, or cannot be asked.
                yield from ((position, _failed(error)) for position in positions.values())
                return
            yield positions.pop(future), future
    finally:
        for future in positions:
            future.cancel()


def _run_task(_unique: uuid.UUID, task: Callable[[], _Result]) -> _Result:
    """Dask names a task by its arguments, so without `_unique` it would treat two equal calls as one task."""
    return task()


def _failed(error: Exception) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future


def _next_done(pool: Executor, done: queue.SimpleQueue[Future[_Result]]) -> Future[_Result]:
    """Ctrl-C does not end a wait without a timeout on Windows, or once Polars has installed its signal handler."""
    workers_seen_at = time.monotonic()
    while True:
        with suppress(queue.Empty):
            return done.get(timeout=0.1)
        waited = time.monotonic() - workers_seen_at
        if waited > NO_WORKERS_TIMEOUT / 20 and _has_workers(pool):
            workers_seen_at = time.monotonic()
        elif waited > NO_WORKERS_TIMEOUT:
            raise TimeoutError(
                f"the cluster has had no workers for {NO_WORKERS_TIMEOUT:g} s; if they are slow to start, call "
                "client.wait_for_workers first"
            )


def _has_workers(pool: Executor) -> bool:
    """Asks Dask's client, since an executor cannot tell a long task from one that no worker has begun.

    Dask offers no public way to that client. Without it, the cluster is waited for like any other executor.
    """
    threads_by_worker = getattr(getattr(pool, "_client", None), "nthreads", None)
    return threads_by_worker is None or bool(threads_by_worker())

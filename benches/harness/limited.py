"""Timing a rival that may take minutes. It runs in a forked process, which ends when a round passes the limit."""

import multiprocessing
import signal
import time

from harness.timing import Timing

_MOST_ROUNDS = 5


def best_round(name, prepare, limit):
    """The least CPU time of a few rounds, or `None` if the first takes over `limit` seconds.

    `prepare()` returns the call to time, and a function that makes the answer from its result.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(prepare, limit, sender))
    process.start()
    sender.close()
    rounds = []
    try:
        while True:
            rounds.append(receiver.recv())
    except EOFError:
        process.join()
    if process.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"{name} failed with status {process.exitcode}")
    return Timing(name, min(seconds for seconds, _ in rounds), None, rounds[0][1]) if rounds else None


def _run(prepare, limit, sender):
    began = time.process_time()
    for done in range(_MOST_ROUNDS):
        if done and time.process_time() - began > limit:
            return
        call, read = prepare()
        signal.setitimer(signal.ITIMER_PROF, limit)
        start = time.thread_time()
        result = call()
        seconds = time.thread_time() - start
        signal.setitimer(signal.ITIMER_PROF, 0)
        sender.send((seconds, read(result)))

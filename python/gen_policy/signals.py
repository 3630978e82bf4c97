"""Signals that ask the trainer to save and stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def watch_signals() -> list[int]:
    """A list that gets each signal as it comes. Under `nohup`, SIGHUP stays ignored."""
    received: list[int] = []
    for name in STOP_SIGNALS:
        if name.name != "SIGHUP" or signal.getsignal(name) != signal.SIG_IGN:
            signal.signal(name, lambda number, _: received.append(number))
    return received


@contextmanager
def shielded_children() -> Iterator[None]:
    """Processes that start in here never get these signals, which terminals and schedulers send to a whole job."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

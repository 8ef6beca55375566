"""Utilities for both trainers' loops: the device, seeding, threads, batches and the progress bar."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from shiftm3.errors import PlatformError

_CANCEL_EVENT: ContextVar[threading.Event | None] = ContextVar("cancel_event", default=None)
_SEED_LOCK, _PROGRESS_LOCK = threading.Lock(), threading.Lock()


def choose_device(name: str) -> torch.device:
    """Return the device for a value of the `model.device` setting: auto, cpu or cuda."""
    if name == "cuda" and not torch.cuda.is_available():
        raise PlatformError(
            "model.device is cuda, but PyTorch finds no GPU. Set it to auto or cpu."
        )
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    # The index is explicit, because other threads do not inherit the current device.
    return torch.device("cuda", torch.cuda.current_device())


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed PyTorch's CPU generator for the block, one thread at a time, and then restore its state."""
    with _SEED_LOCK, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Disable PyTorch's intra-op parallelism for the block.

    In small operations, thread synchronization takes most of the time, especially on a busy CPU.
    """
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)


def run_in_parallel[Result](jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run independent training `jobs` on one thread each, and return their results in order.

    For small steps this is faster than intra-op parallelism. After an error or an interrupt, the
    other jobs are canceled at their next batch from `iter_shuffled_batches`.
    """
    cancel_event, thread_count = threading.Event(), min(len(jobs), os.cpu_count() or 1)
    pool = ThreadPoolExecutor(thread_count, initializer=_CANCEL_EVENT.set, initargs=(cancel_event,))
    with use_single_thread():
        try:
            futures = [pool.submit(job) for job in jobs]
            results = {future: future.result() for future in as_completed(futures)}
            return [results[future] for future in futures]
        finally:
            cancel_event.set()
            pool.shutdown(cancel_futures=True)


def get_batch_offsets(row_count: int, batch_size: int) -> range:
    """Return the start of each batch. A last batch of one row has no negative, and is skipped."""
    return range(0, row_count - 1, batch_size)


def iter_shuffled_batches(
    rows: np.ndarray, batch_size: int, epochs: int, rng: np.random.Generator, title: str
) -> Iterator[np.ndarray]:
    """Yield batches of `rows`, reshuffled in each epoch, and show a progress bar named `title`."""
    cancel_event = _CANCEL_EVENT.get()
    with _open_progress_bar() as progress:
        task = progress.add_task(title, total=epochs * len(rows))
        for _ in range(epochs):
            shuffled_rows = rng.permutation(rows)
            for start in get_batch_offsets(len(rows), batch_size):
                if cancel_event and cancel_event.is_set():
                    raise CancelledError
                yield shuffled_rows[start : start + batch_size]
                progress.advance(task, batch_size)


@contextmanager
def _open_progress_bar() -> Iterator[Progress]:
    """Yield a progress bar, which is hidden without a terminal or while another thread shows one."""
    console = Console(stderr=True)
    with ExitStack() as stack:
        if is_shown := console.is_terminal and _PROGRESS_LOCK.acquire(blocking=False):
            stack.callback(_PROGRESS_LOCK.release)
        yield stack.enter_context(Progress(console=console, transient=True, disable=not is_shown))


def to_numpy(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().cpu().numpy())

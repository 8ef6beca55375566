"""File locks that serialize jobs on a local warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from shiftm3.errors import ConcurrentRunError
from shiftm3.storage.warehouse import Warehouse


@contextmanager
def acquire_lock(warehouse: Warehouse, job_name: str) -> Iterator[None]:
    """Hold the lock of `job_name`, or raise ConcurrentRunError if another process holds it.

    Delta commits are not atomic on a local file system, so jobs there need a lock. It is released
    when the process ends. Nothing is locked for a URI, a catalog or a missing directory.
    """
    directory = warehouse.location.local_directory
    if directory is None or not directory.is_dir():
        yield
        return
    lock = FileLock(directory / f".{job_name}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ConcurrentRunError(
            f"Another run of `{job_name}` is using {directory}. Wait for it to finish."
        ) from None
    try:
        yield
    finally:
        lock.release()

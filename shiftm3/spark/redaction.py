"""Report Spark's errors without their messages, which can contain record values (a failed cast)."""

import errno
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.logger import PySparkLogger

from shiftm3.errors import PlatformError, SparkJobError

_ERROR_CLASS_PATTERN = re.compile(r"\[([A-Z_.]{8,})\]")
_EXCEPTION_NAME_PATTERN = re.compile(
    r"^(?:Caused by)?[: ]*(?:[a-z0-9_]+\.)*([A-Z]\w*(?:Error|Exception))\b", re.M
)
# The last alternative is Py4J's entire message when the JVM does not respond.
_STOPPED_PATTERN = re.compile(
    r"OutOfMemoryError|SparkContext was shut down|^An error .* calling \S+\Z"
)
# These log each error with its message. The Spark Connect client also logs plans with literals.
_PYSPARK_LOGGERS = (
    "SQLQueryContextLogger",
    "DataFrameQueryContextLogger",
    "pyspark.sql.connect.logging",
)

_DISK_FULL = "the disk is full or a quota is exceeded. Free some space and run the job again"
_PERMISSION_DENIED = "permission was denied. Check the permissions of the job's files and tables"
_MKDIR_FAILED = "a directory could not be created. Either permission was denied or the disk is full"
_CAUSES_BY_ERRNO = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], _DISK_FULL),
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], _PERMISSION_DENIED),
}
# The operating system's text counts only after an I/O exception's name: a record can contain it too.
_IO_ERROR = r"(?:(?:IO|FileNotFound|FileSystem|DiskError)Exception|(?:FS|OS|Permission)Error): .*"
_CAUSES_BY_PATTERN = {
    rf"{_IO_ERROR}(No space (left|available)|Disk quota exceeded)|QuotaExceededException": _DISK_FULL,
    rf"{_IO_ERROR}(Permission denied|Operation not permitted|Read-only file system)"
    r"|Access(Denied|Control)Exception": _PERMISSION_DENIED,
    rf"{_IO_ERROR}(Mkdirs failed|Failed to create)|DELTA_CANNOT_CREATE_LOG_PATH": _MKDIR_FAILED,
}


def describe_error(error: Exception) -> str:
    """Name the storage cause of `error`, or else Spark's error class and the innermost exception."""
    if not isinstance(error, PySparkException | Py4JError | OSError):
        return type(error).__name__
    with suppress(Py4JError, OSError):  # str(error) is a call to the JVM
        if cause := _find_storage_cause(error):
            return cause
        message = str(error)
        error_classes = _ERROR_CLASS_PATTERN.findall(message)[:1]
        if names := error_classes + _EXCEPTION_NAME_PATTERN.findall(message)[-1:]:
            return ", ".join(names)
    return type(error).__name__


def build_redacted_error(error: Exception, operation: str) -> SparkJobError:
    """Report the failure of `operation` without the message of `error`."""
    if cause := _find_storage_cause(error):
        return SparkJobError(f"{operation} failed because {cause}.")
    return SparkJobError(
        f"{operation} failed with {describe_error(error)}. Spark's message is not shown, because it"
        " can contain record values. To see it, pass --set spark.show_errors=true."
    )


@contextmanager
def redact_spark_errors() -> Iterator[None]:
    """Replace Spark's runtime errors and storage errors, and keep their messages out of the logs."""
    # When the JVM is lost, Py4J logs the whole exception chain to the root logger.
    py4j_filter = _add_filter(logging.getLogger(), lambda record: "py4j" not in record.pathname)
    with py4j_filter, disable_error_logging(), translate_storage_errors():
        try:
            yield
        except AnalysisException:  # about names and types, and raised before any row is read
            raise
        except (PySparkException, Py4JError, ConnectionRefusedError) as error:
            raise _build_job_error(error) from None


@contextmanager
def disable_error_logging() -> Iterator[None]:
    """Drop the log records in which PySpark repeats an error's message."""
    with ExitStack() as stack:
        for name in _PYSPARK_LOGGERS:
            stack.enter_context(_add_filter(PySparkLogger.getLogger(name), lambda record: False))
        yield


@contextmanager
def translate_storage_errors() -> Iterator[None]:
    """Raise PlatformError for an OSError from a full disk or a denied permission."""
    try:
        yield
    except OSError as error:
        if not (cause := _find_storage_cause(error)):
            raise
        operation = f"Access to {error.filename}" if error.filename else "A file operation"
        raise PlatformError(f"{operation} failed because {cause}.") from None


@contextmanager
def _add_filter(
    logger: logging.Logger, accept: Callable[[logging.LogRecord], bool]
) -> Iterator[None]:
    logger.addFilter(accept)
    try:
        yield
    finally:
        logger.removeFilter(accept)


def _find_storage_cause(error: Exception) -> str | None:
    if isinstance(error, OSError):
        return _CAUSES_BY_ERRNO.get(error.errno or 0)
    message = str(error)
    causes = (cause for pattern, cause in _CAUSES_BY_PATTERN.items() if re.search(pattern, message))
    return next(causes, None)


def _build_job_error(error: Exception) -> SparkJobError:
    with suppress(Py4JError, OSError):  # str(error) is a call to the JVM
        if "spark.driver.maxResultSize" in str(error):
            return SparkJobError(
                "The job collects more data than spark.driver.maxResultSize allows. Set it to 0."
            )
        is_stopped = isinstance(error, ConnectionRefusedError) or _STOPPED_PATTERN.search(
            str(error)
        )
        if not is_stopped or _find_storage_cause(error):
            return build_redacted_error(error, "The job")
    return SparkJobError(
        "Spark stopped during the job, usually because it ran out of memory. Increase"
        " spark.driver_memory or, on a cluster, the memory of the driver and the executors."
    )

import errno
import logging
import os
from pathlib import Path

import pytest
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from shiftm3.errors import PlatformError, SparkJobError
from shiftm3.spark.redaction import build_redacted_error, redact_spark_errors


class DisconnectedError(Py4JError):
    def __str__(self):
        raise ConnectionRefusedError


@pytest.mark.parametrize(
    "error",
    [
        PySparkException("MARKER: Job 6 cancelled because SparkContext was shut down"),
        PySparkException("MARKER\nCaused by: java.lang.OutOfMemoryError: Java heap space"),
        Py4JError("An error occurred while calling o12.save"),
        ConnectionRefusedError("MARKER"),
        DisconnectedError(),
    ],
)
def test_stopped_spark_is_reported_with_memory_setting(error):
    with pytest.raises(SparkJobError, match="driver_memory") as raised, redact_spark_errors():
        raise error
    assert "MARKER" not in str(raised.value)


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("java.io.IOException: No space left on device", "the disk is full or"),
        (
            "org.apache.hadoop.fs.FSError: java.io.IOException: Disk quota exceeded",
            "the disk is full or",
        ),
        ("org.apache.hadoop.hdfs.protocol.DSQuotaExceededException: /a", "the disk is full or"),
        ("OSError: [Errno 28] No space left on device", "the disk is full or"),
        ("java.io.FileNotFoundException: /a (Permission denied)", "because permission was denied"),
        ("java.nio.file.AccessDeniedException: s3a://a", "because permission was denied"),
        (
            "org.apache.hadoop.security.AccessControlException: user=a",
            "because permission was denied",
        ),
        ("PermissionError: [Errno 13] Permission denied: '/a'", "because permission was denied"),
        (
            "java.io.IOException: Mkdirs failed to create file:/a",
            "a directory could not be created",
        ),
        ("DeltaIOException: [DELTA_CANNOT_CREATE_LOG_PATH]", "a directory could not be created"),
        ("java.io.IOException: Broken pipe", "TASK_WRITE_FAILED, IOException"),
        (
            "java.lang.NumberFormatException: 'Permission denied by patient'",
            "NumberFormatException",
        ),
    ],
)
def test_spark_error_names_storage_cause_without_record_text(cause, expected):
    error = PySparkException(f"[TASK_WRITE_FAILED] MARKER\nCaused by: {cause}")
    with pytest.raises(SparkJobError, match=expected) as raised, redact_spark_errors():
        raise error
    assert "MARKER" not in str(raised.value)
    assert expected in str(build_redacted_error(error, "The query"))


def test_python_write_to_full_disk_is_reported():
    with pytest.raises(PlatformError, match="the disk is full"), redact_spark_errors():
        Path("/dev/full").write_text("text")


@pytest.mark.parametrize("error_number", [errno.EACCES, errno.EPERM, errno.EROFS])
def test_python_permission_error_is_reported_with_path(error_number):
    error = OSError(error_number, os.strerror(error_number), "/queue.html")
    with pytest.raises(PlatformError, match=r"/queue\.html .* was denied"), redact_spark_errors():
        raise error
    assert "permission was denied" in str(build_redacted_error(error, "The query"))


def test_other_os_errors_propagate(tmp_path):
    with pytest.raises(FileNotFoundError), redact_spark_errors():
        (tmp_path / "missing").read_text()


def test_connect_client_logger_is_silent_only_inside_block(caplog, monkeypatch):
    from pyspark.sql.connect.logging import logger

    monkeypatch.setattr(logger, "disabled", False)  # as SPARK_CONNECT_LOG_LEVEL does
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    with redact_spark_errors():
        with redact_spark_errors():
            logger.log(logging.ERROR, "inner")
        logger.log(logging.ERROR, "outer")
    logger.log(logging.ERROR, "after")
    assert caplog.messages == ["after"]

"""The exception hierarchy and the exit statuses.

A message names the cause and the remedy. It may contain settings, counts and versions, but never
a record's text or id.
"""


class ShiftM3Error(Exception):
    """Base class of the errors that are printed as one line, without a traceback."""

    exit_status = 1


class UsageError(ShiftM3Error):
    """An argument or a setting is invalid."""

    exit_status = 2


class InputError(ShiftM3Error):
    """The source table or an input file cannot be used with the current settings."""


class SourceChangedError(InputError):
    """A source without versions, such as a view, changed between two reads of one run."""


class WarehouseError(ShiftM3Error):
    """A warehouse table is missing, outdated or not writable."""


class ConcurrentRunError(WarehouseError):
    """Another job holds the lock, or wrote to the same table."""


class UnsupportedFormatError(WarehouseError):
    """A warehouse or a model was stored by a newer release."""


class ModelError(ShiftM3Error):
    """A model is missing, cannot be trained, or does not support the requested setting."""


class PlatformError(ShiftM3Error):
    """Java, Spark, Delta, a GPU or an optional dependency is missing or incompatible."""


class SparkJobError(ShiftM3Error):
    """A Spark job failed. Spark's own message is omitted, because it can contain record values."""


class AlertError(ShiftM3Error):
    """A scoring run raised at least one alert. Its results are already written."""

    exit_status = 3


class ParseError(Exception):
    """One value, row or file is invalid. The caller records it as a reject and continues."""

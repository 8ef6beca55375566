"""The version of the warehouse's stored format, and the table properties that record it."""

from collections.abc import Mapping

from shiftm3.errors import UnsupportedFormatError

WAREHOUSE_FORMAT = 2

FORMAT_PROPERTY = "shiftm3.format"  # absent in format 1
TARGET_FORMAT_PROPERTY = "shiftm3.targetFormat"  # set before a migration changes anything


def parse_format(properties: Mapping[str, str], location: object) -> int:
    """Return the format in a table's `properties`, or raise if this release cannot read it."""
    version = int(properties.get(FORMAT_PROPERTY, 1))
    newest = max(version, int(properties.get(TARGET_FORMAT_PROPERTY, 1)))
    if newest > WAREHOUSE_FORMAT:
        raise UnsupportedFormatError(
            f"The warehouse {location} has format {newest}, and this release of shiftm3 reads"
            f" formats up to {WAREHOUSE_FORMAT}. Nothing was changed. Upgrade shiftm3."
        )
    return version

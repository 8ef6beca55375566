"""Counts of the parse results, and the `rejects` table."""

import re
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.errors import InputError
from shiftm3.readers.registry import FORMATS_BY_SUFFIX
from shiftm3.schema.tables.ingest import REJECTS
from shiftm3.storage.sql_fragments import build_literal
from shiftm3.storage.table import Table

# A number of four or more digits, except a year, a date, or the index of Spark's part files.
_POSSIBLE_ID = re.compile(r"(?<!\d)(?<!part-)(?!20[0-4]\d([01]\d[0-3]\d)?(?!\d))\d{4,}")


@dataclass(frozen=True)
class IngestCounts:
    records: int
    files: int
    skipped_files: int
    rejected_rows: int
    rejected_lines: int
    damaged_files: int
    unreadable_times: int
    first_reject: str  # its location and reason
    first_unreadable_time: str  # its location

    @property
    def rejects(self) -> int:
        return self.rejected_rows + self.damaged_files

    @property
    def reject_share(self) -> float:
        """The larger of the shares of rows and of files: a damaged file's rows are not counted."""
        lost_rows = self.rejected_lines + self.damaged_files
        row_share = lost_rows / max(lost_rows + self.records, 1)
        return max(row_share, self.damaged_files / max(self.files, 1))


def count_results(results: DataFrame, input_path: str) -> IngestCounts:
    """Count `results`. Raise InputError if the settings do not fit a file, or there is no row."""
    is_problem = F.col("reason").isNotNull() | F.col("is_time_unreadable")
    totals = results.groupBy("status").agg(
        F.count("*").alias("rows"),
        F.sum("line_count").alias("lines"),
        F.count_if("is_first_in_file").alias("files"),
        F.count_if("is_time_unreadable").alias("unreadable_times"),
        F.min(F.when(is_problem, F.struct("file", "line", "reason"))).alias("first_problem"),
    )
    by_status = {row.status: row for row in totals.collect()}
    problems = {status: row.first_problem for status, row in by_status.items()}
    if refusal := problems.get("refused"):
        raise InputError(
            refusal.reason.replace(refusal.file, redact_path(refusal.file, input_path))
        )
    if set(by_status) <= {"skipped", "no_rows"}:
        raise InputError(
            f"{input_path} contains no records in {', '.join(FORMATS_BY_SUFFIX)} files. Extract a"
            " rar or a split zip first. To read a file with another extension, pass its full name."
        )

    def get_total(status: str, name: str = "rows") -> int:
        return int(by_status[status][name]) if status in by_status else 0

    reject, time_problem = (
        problems.get("damaged") or problems.get("rejected"),
        problems.get("record"),
    )
    return IngestCounts(
        records=get_total("record"),
        files=sum(row.files for row in by_status.values()),
        skipped_files=get_total("skipped"),
        rejected_rows=get_total("rejected"),
        rejected_lines=get_total("rejected", "lines"),
        damaged_files=get_total("damaged"),
        unreadable_times=get_total("record", "unreadable_times"),
        first_reject=f"{_format_location(reject, input_path)}: {reject.reason}" if reject else "",
        first_unreadable_time=_format_location(time_problem, input_path) if time_problem else "",
    )


def redact_path(path: str, input_path: str) -> str:
    """Mask the long numbers in the names in `path` that the user did not type: they can be ids."""
    typed_names = set(input_path.split("/"))
    names = path.split("/")
    return "/".join(name if name in typed_names else _POSSIBLE_ID.sub("#", name) for name in names)


def save_rejects(table: Table, results: DataFrame, input_path: str, reject_count: int) -> None:
    """Replace the stored rejects of `input_path`. The first reject creates the table."""
    rejects = results.where(F.col("status").isin("rejected", "damaged")).select(
        F.lit(input_path).alias("input"), "file", F.nullif("line", F.lit(0)).alias("line"), "reason"
    )
    if table.exists():
        table.merge(
            rejects,
            " AND ".join(f"t.{name} <=> s.{name}" for name in REJECTS.names),
            "WHEN NOT MATCHED THEN INSERT *"
            f" WHEN NOT MATCHED BY SOURCE AND t.input = {build_literal(input_path)} THEN DELETE",
        )
    elif reject_count:
        table.append(rejects)


def _format_location(problem: Row, input_path: str) -> str:
    return redact_path(problem.file, input_path) + (
        f", line {problem.line}" if problem.line else ""
    )

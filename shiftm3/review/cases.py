"""The `cases` table, which stores why each record was shown to a reviewer.

A confirmed error is corrected in the source and then leaves `flags`. Precision computed from
`flags` would keep the false positives and lose the true positives, so `cases` stores the priority.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.schema.tables.review import CASES, DECISION_KEY, REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.warehouse import Warehouse


def append_new_cases(warehouse: Warehouse, rows: DataFrame) -> None:
    """Append the rows that `cases` lacks. `rows` has the decision key, `sampled` and `priority`."""
    table = warehouse[CASES]
    new_rows = rows.join(table.read_or_empty(), [*DECISION_KEY, "sampled"], "left_anti")
    if not new_rows.isEmpty():
        table.append(new_rows.withColumn("listed_at", F.current_timestamp()).coalesce(1))


def append_decided_flags(warehouse: Warehouse) -> None:
    """Store the priority of each flag that was decided without appearing on a review page."""
    flags = select_model_flags(warehouse[FLAGS].read_or_empty(), warehouse[SCORES].read())
    decided = flags.join(warehouse[REVIEWS].read(), DECISION_KEY, "left_semi")
    rows = decided.select(*DECISION_KEY, F.lit(False).alias("sampled"), "priority")
    append_new_cases(warehouse, rows)


def select_model_flags(flags: DataFrame, scores: DataFrame) -> DataFrame:
    """Keep the flags that the model raised, and drop the errors that only a reviewer found."""
    return flags.join(scores.where("status = 'flagged'"), DECISION_KEY, "left_semi")

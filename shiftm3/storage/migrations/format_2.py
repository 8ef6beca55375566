"""The migration from format 1 to format 2.

Format 2 stores checkpoints, baselines and alerts under explicit names, keeps the previous flags in
a table, and stores ids in their canonical spelling.
"""

import json
import re
from contextlib import suppress

from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.errors import ParseError
from shiftm3.schema.checkpoint import Checkpoint, CommitId
from shiftm3.schema.fields import OPTIONAL_FIELDS
from shiftm3.schema.ids import normalize_id
from shiftm3.schema.tables.models import MODELS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, FLAGS_SNAPSHOT, SCORES
from shiftm3.storage.migrations.canonical_ids import canonicalize_stored_ids
from shiftm3.storage.warehouse import Warehouse

_BASELINE_KEYS = (  # the order of format 1's array for each site
    *("records", "flagged", "unscorable"),
    *("interpretation_empty", "report_empty", "interpretation_unknown", "report_unknown"),
)
_ALERT_TEXT = re.compile(r"(?P<name>[a-z ]+): (?P<message>.*?)(?: \(site (?P<site>.*)\))?", re.S)
_EXPIRED_VERSION = re.compile("RETENTION|VERSION_NOT_FOUND|TRUNCATED|FILE_NOT_EXIST|FileNotFound")


def migrate_baselines(warehouse: Warehouse, _: Settings) -> None:
    """Convert each site's array in `models.baseline` to an object."""
    table, updates = warehouse[MODELS], []
    for version, text in table.read_or_empty().select("model_version", "baseline").collect():
        sites = json.loads(text)
        if any(isinstance(values, list) for values in sites.values()):
            updates.append(
                {"model_version": version, "baseline": json.dumps(convert_baseline(sites))}
            )
    if updates:
        update = "WHEN MATCHED THEN UPDATE SET baseline = s.baseline"
        table.merge(table.create_dataframe(updates), "t.model_version = s.model_version", update)


def copy_previous_flags(warehouse: Warehouse, _: Settings) -> None:
    """Fill `flags_snapshot` from the version of `flags` that the last run but one left."""
    runs = warehouse[RUNS].read_or_empty().where(F.col("bookmark").startswith("["))
    for run in runs.orderBy(F.desc("run_id")).select("bookmark").head(2)[1:]:
        commit = _parse_commit(json.loads(run.bookmark)[3])
        if commit is None or not warehouse[FLAGS].exists():
            return
        try:
            warehouse[FLAGS_SNAPSHOT].overwrite(warehouse[FLAGS].read(commit.version))
        except Exception as error:  # classic Spark and Spark Connect raise unrelated classes
            if not _EXPIRED_VERSION.search(str(error)):
                raise
            warehouse[FLAGS_SNAPSHOT].overwrite(warehouse[FLAGS].read())


def migrate_runs(warehouse: Warehouse, _: Settings) -> None:
    """Fill `runs.alert_details` from the alerts' text, and convert each checkpoint to an object."""
    table = warehouse[RUNS]
    runs = table.read_or_empty().where("alert_details IS NULL").collect()
    if not runs:
        return
    scores = warehouse[SCORES].read_or_empty()
    counts = scores.agg(*(F.count(name).alias(name) for name in OPTIONAL_FIELDS)).collect()[0]
    fields = tuple(name for name in sorted(OPTIONAL_FIELDS) if counts[name])
    updates = [
        {
            "run_id": run.run_id,
            "alert_details": [*map(parse_alert, run.alerts)] if run.status == "alert" else [],
            "bookmark": run.bookmark and convert_checkpoint(run.bookmark, run.run_id, fields),
        }
        for run in runs
    ]
    update = "WHEN MATCHED THEN UPDATE SET alert_details = s.alert_details, bookmark = s.bookmark"
    table.merge(table.create_dataframe(updates), "t.run_id = s.run_id", update)


def convert_baseline(sites: dict[str, list[float]]) -> dict[str, dict[str, float]]:
    """Name each site's counts, and sum those of sites that have the same canonical spelling."""
    named: dict[str, dict[str, float]] = {}
    for site, values in sites.items():
        canonical_site = ""
        with suppress(ParseError):
            canonical_site = normalize_id(site) or ""
        sums = named.setdefault(canonical_site, dict.fromkeys(_BASELINE_KEYS, 0))
        for key, value in zip(_BASELINE_KEYS, values, strict=True):
            sums[key] += value
    return named


def parse_alert(text: str) -> dict[str, str | None]:
    match = _ALERT_TEXT.fullmatch(text)
    assert match is not None  # format 1 wrote every alert as "name: message"
    return match.groupdict() | ({"site": ""} if match["site"] == "unknown" else {})


def convert_checkpoint(text: str, run_id: str, source_fields: tuple[str, ...]) -> str:
    """Convert format 1's array, which has no source commit, so the next run compares all records."""
    _, _, scores, flags, reviews, _ = json.loads(text)
    checkpoint = Checkpoint(
        source_fields=source_fields,
        scores_commit=_parse_commit(scores),
        flags_commit=_parse_commit(flags),
        reviews_commit=_parse_commit(reviews),
        flags_run_id=run_id,
    )
    return checkpoint.to_json()


def _parse_commit(text: str | None) -> CommitId | None:
    if text is None:
        return None
    version, seconds = text.split()
    return CommitId(version=int(version), timestamp_micros=round(float(seconds) * 1e6))


STEPS = (migrate_baselines, copy_previous_flags, migrate_runs, canonicalize_stored_ids)

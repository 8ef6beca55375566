"""The registry of warehouse tables, which migrations, maintenance and `sql` iterate over."""

from shiftm3.schema.table import TableSchema
from shiftm3.schema.tables import fit, ingest, models, review, runs, score, study

TABLES: dict[str, TableSchema] = {
    table.name: table
    for table in (
        ingest.RECORDS,
        score.SCORES,
        score.FLAGS,
        runs.RUNS,
        review.REVIEWS,
        review.CASES,
        models.MODELS,
        models.METRICS,
        ingest.REJECTS,
        ingest.INGESTED_FILES,
        fit.SPLITS,
        fit.VOCABULARIES,
        fit.FEATURES,
        fit.STRESSORS,
        score.PENDING,
        score.FLAGS_SNAPSHOT,
        ingest.PLANTED,
        study.STUDY_RUNS,
        *study.AUDITS,
        *study.SPLIT_TABLES,
    )
}

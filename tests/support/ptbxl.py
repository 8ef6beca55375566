"""PTB-XL as a pandas DataFrame, without Spark."""

from pathlib import Path

import pandas as pd

from shiftm3.readers.base import InputFile, ReadOptions
from shiftm3.readers.ptbxl import DATABASE_FILE, PTBXL_FORMAT
from shiftm3.schema.tables.ingest import RECORDS


def read_ptbxl(directory: str | Path) -> pd.DataFrame:
    """Return the records in `directory`, with the columns of `records`."""
    file = InputFile(str(Path(directory, DATABASE_FILE)))
    results = pd.DataFrame(PTBXL_FORMAT.read(file, ReadOptions()))
    records = results.loc[results.status == "record", RECORDS.names]
    for field in ("record_id", "subject_id", "interpretation", "report"):
        records[field] = [parts[0] or None for parts in records[field]]
    return records.assign(event_time=pd.to_datetime(records.event_time)).reset_index(drop=True)

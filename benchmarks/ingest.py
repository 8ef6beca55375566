"""Compare `ingest` of a MEETI tree with a `loadmat` loop that writes the same table."""

import io
import random
from collections import defaultdict
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from scipy.io import loadmat, savemat

from benchmarks.harness import (
    DATA_DIRECTORY,
    create_empty_warehouse,
    measure_workload,
    print_measurements,
)
from shiftm3.commands.ingest import run_ingest
from shiftm3.config.settings import load_settings
from shiftm3.schema.tables.ingest import RECORDS, REJECTS
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message

VARIABLES = ["id", "LLM_Interpretation", "report"]
VARIANT_PERIOD = 200  # in this many files, one is empty, one truncated and one has a signal


def generate_tree(file_count: int) -> Path:
    root = DATA_DIRECTORY / f"meeti-{file_count}"
    if (root / "_SUCCESS").exists():
        return root
    generator = random.Random(0)
    words = ["".join(generator.choices("etaoinshrdlu", k=6)) for _ in range(3000)]
    for index in range(file_count):
        subject, study, variant = (
            str(10_000_000 + index // 5 * 60),
            40_000_000 + index,
            index % VARIANT_PERIOD,
        )
        interpretation, summary = (" ".join(generator.choices(words, k=k)) for k in (265, 12))
        variables = {"id": study, "LLM_Interpretation": interpretation, "report": summary}
        signal = {"signal": np.zeros((12, 5000))} if variant == 2 else {}
        savemat(stream := io.BytesIO(), variables | signal)
        directory = root / f"p{subject[:4]}/p{subject}/s{study}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{study}.mat").write_bytes(stream.getvalue()[: {0: 0, 1: 900}.get(variant)])
    (root / "_SUCCESS").touch()
    return root


def ingest_with_loadmat(warehouse: Warehouse, root: Path) -> None:
    rows = []
    for path in root.rglob("*.mat"):
        try:
            variables = loadmat(str(path), variable_names=VARIABLES)
            study, *texts = (str(variables[name].item()) for name in VARIABLES)
        except Exception:
            continue
        rows.append((study, path.parts[-3][1:], None, None, *texts))
    frame = pd.DataFrame(rows, columns=RECORDS.names)
    ddl = RECORDS.ddl.replace("timestamp", "string")
    warehouse[RECORDS].append(warehouse.spark.createDataFrame(frame, ddl))


def ingest_with_shiftm3(warehouse: Warehouse, root: Path) -> None:
    with redirect_stdout(io.StringIO()):
        run_ingest(warehouse, load_settings(), str(root))


def verify_results(
    shiftm3_warehouse: Warehouse, loadmat_warehouse: Warehouse, file_count: int
) -> None:
    records, expected = shiftm3_warehouse[RECORDS].read(), loadmat_warehouse[RECORDS].read()
    record_count, reject_count = records.count(), shiftm3_warehouse[REJECTS].read().count()
    invalid_count = sum(index % VARIANT_PERIOD < 2 for index in range(file_count))
    if (record_count, reject_count) != (file_count - invalid_count, invalid_count):
        raise SystemExit(
            f"{file_count:,} files gave {record_count:,} records and {reject_count:,} rejects."
        )
    if expected.count() != record_count or not records.exceptAll(expected).isEmpty():
        raise SystemExit("The two tables differ.")
    print_message(
        f"{file_count:,} files: {record_count:,} records, equal to the loop's,"
        f" and {reject_count:,} rejects."
    )


def benchmark_ingest(spark: SparkSession, max_file_count: int = 100_000) -> None:
    """Report the fastest of three runs, which excludes the JVM's warm-up for both methods."""
    spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", "true")  # for the loop
    methods = {"loadmat": ingest_with_loadmat, "shiftm3": ingest_with_shiftm3}
    for file_count in (max_file_count // 10, max_file_count):
        root, runs = generate_tree(file_count), defaultdict(list)
        for name in [*methods] * 3:
            runs[name].append(
                measure_workload(partial(methods[name], create_empty_warehouse(spark, name), root))
            )
        print_measurements(
            f"Ingesting {file_count:,} files", {name: min(runs[name]) for name in methods}
        )
        loadmat_warehouse, shiftm3_warehouse = (
            Warehouse(spark, str(DATA_DIRECTORY / name)) for name in methods
        )
        verify_results(shiftm3_warehouse, loadmat_warehouse, file_count)

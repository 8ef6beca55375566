"""Generation of MEETI-like records, in blocks that are independent of each other."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftm3.errors import UsageError
from shiftm3.synthetic.cohort import SITE_PROBABILITIES, draw_cohort
from shiftm3.synthetic.error_injection import (
    NO_ROW,
    apply_splices,
    apply_swaps,
    draw_splice_donors,
    draw_swap_partners,
)
from shiftm3.synthetic.interpretations import generate_interpretations
from shiftm3.synthetic.reports import generate_reports

BLOCK_SIZE = 2_000
SCHEMA = pa.schema(
    [
        ("record_id", pa.string()),
        ("subject_id", pa.string()),
        ("event_time", pa.timestamp("us", tz="UTC")),
        ("site", pa.string()),
        ("interpretation", pa.string()),
        ("report", pa.string()),
        ("planted", pa.string()),
        ("partner_id", pa.string()),
    ]
)


def generate_block(
    block: int, *, seed: int, error_rate: float = 0.0, splice_fraction: float = 0.25
) -> pa.Table:
    """Generate BLOCK_SIZE records that depend only on the arguments. No subject spans two blocks.

    Errors are injected into the fraction `error_rate` of the records. The fraction `splice_fraction` of
    those get the second half of another subject's interpretation, and the rest swap reports in
    pairs. All other records are identical at any rate. At a rate near 1, a few records may find no
    partner.
    """
    if block < 0 or seed < 0:
        raise UsageError(f"block and seed must not be negative, got {block} and {seed}.")
    for name, fraction in (("error_rate", error_rate), ("splice_fraction", splice_fraction)):
        if not 0 <= fraction <= 1:
            raise UsageError(f"{name} must be in [0, 1], got {fraction}.")

    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(block,)))
    cohort = draw_cohort(rng, BLOCK_SIZE)
    reports = generate_reports(rng, cohort)
    interpretations = generate_interpretations(rng, cohort)

    # Errors are drawn last, so that their count does not affect the random values above.
    error_count = error_rate * BLOCK_SIZE
    pair_count = _round_stochastically(rng, error_count * (1 - splice_fraction) / 2)
    partners = draw_swap_partners(rng, cohort, pair_count)
    splice_count = _round_stochastically(rng, error_count * splice_fraction)
    donors = draw_splice_donors(rng, cohort, partners == NO_ROW, splice_count)
    source_rows = np.maximum(partners, donors)
    is_clean = source_rows == NO_ROW

    record_ids = _format_ids("r", block, np.arange(BLOCK_SIZE))
    columns = [
        record_ids,
        _format_ids("p", block, cohort.subjects),
        pa.array(cohort.timestamps * 1_000_000, SCHEMA.field("event_time").type),
        pa.array(list(SITE_PROBABILITIES)).take(cohort.sites),
        apply_splices(interpretations, donors),
        apply_swaps(reports, partners),
        pa.array(["swap", "splice"]).take(pa.array((donors != NO_ROW).astype(int), mask=is_clean)),
        record_ids.take(pa.array(source_rows, mask=is_clean)),
    ]
    return pa.Table.from_arrays(columns, schema=SCHEMA)


def generate_records(
    record_count: int, *, seed: int, error_rate: float = 0.0, splice_fraction: float = 0.25
) -> pa.Table:
    """Generate the first `record_count` rows of blocks 0, 1, and so on.

    The last block is truncated, so a `partner_id` in it can refer to a row that is not returned.
    """
    if record_count < 0:
        raise UsageError(f"record_count must not be negative, got {record_count}.")
    blocks = [
        generate_block(block, seed=seed, error_rate=error_rate, splice_fraction=splice_fraction)
        for block in range(max(1, -(-record_count // BLOCK_SIZE)))
    ]
    return pa.concat_tables(blocks).slice(0, record_count)


def _round_stochastically(rng: np.random.Generator, value: float) -> int:
    """Round without bias, so that a rate below one record per block holds over many blocks."""
    return int(value + rng.random())


def _format_ids(prefix: str, block: int, indices: np.ndarray) -> pa.Array:
    digits = pc.utf8_lpad(pa.array(block * BLOCK_SIZE + indices).cast(pa.string()), 9, "0")
    return pc.binary_join_element_wise(prefix, digits, "")

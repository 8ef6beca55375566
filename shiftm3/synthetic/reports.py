"""Generation of the ECG device's report: a short list of statements."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftm3.synthetic.catalog import get_max_severity, to_padded_indices
from shiftm3.synthetic.cohort import Cohort
from shiftm3.synthetic.phrase_table import get_phrase_table
from shiftm3.synthetic.sentence_templates import REPORT_CLOSINGS
from shiftm3.synthetic.templates import EMPTY_PHRASE

_MAX_REPORT_LENGTH = 230


def generate_reports(rng: np.random.Generator, cohort: Cohort) -> pa.Array:
    table = get_phrase_table()
    finding_indices = to_padded_indices(cohort.findings)
    record_count = len(finding_indices)
    statements = table.statements.select_variants(
        finding_indices, cohort.variant_quantiles[:, None]
    )
    max_length = _MAX_REPORT_LENGTH - max(map(len, REPORT_CLOSINGS))
    cumulative_lengths = np.cumsum(table.renderer.phrase_lengths[statements] + 2, axis=1)
    statements[cumulative_lengths > max_length] = EMPTY_PHRASE
    separators = np.where(rng.random((record_count, 1)) < 0.7, table.comma, table.semicolon)
    body = np.stack([statements, separators * (statements != EMPTY_PHRASE)], axis=2)
    closings = table.report_closings.draw_variants(rng, get_max_severity(cohort.findings))
    phrase_ids = np.column_stack([body.reshape(record_count, -1), closings])
    texts = table.renderer.render_texts(rng, phrase_ids, cohort.measurements)
    is_uppercase = pa.array(rng.random(record_count) < 0.08)
    return pc.if_else(is_uppercase, pc.ascii_upper(texts), texts)

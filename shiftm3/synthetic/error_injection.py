"""Injection of labeled swaps and splices into generated records."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftm3.synthetic.cohort import SECONDS_PER_DAY, Cohort

NO_ROW = -1


def draw_swap_partners(rng: np.random.Generator, cohort: Cohort, pair_count: int) -> np.ndarray:
    """Return each record's partner, or NO_ROW: another subject's adjacent record at the same site.

    The choice ignores the texts, so two identical reports are sometimes swapped, as in real data.
    """
    partners = np.full(len(cohort.subjects), NO_ROW)
    sorted_rows = np.lexsort((cohort.timestamps, cohort.sites))
    days = cohort.timestamps // SECONDS_PER_DAY
    while pair_count:
        unpaired_rows = sorted_rows[partners[sorted_rows] == NO_ROW]
        left_rows, right_rows = unpaired_rows[:-1], unpaired_rows[1:]
        is_eligible = cohort.sites[left_rows] == cohort.sites[right_rows]
        is_eligible &= cohort.subjects[left_rows] != cohort.subjects[right_rows]
        left_rows, right_rows = left_rows[is_eligible], right_rows[is_eligible]
        if not len(left_rows):
            break
        is_different_day = days[left_rows] != days[right_rows]
        order = np.argsort(is_different_day + rng.random(len(left_rows)))  # same-day pairs first
        for left, right in zip(left_rows[order], right_rows[order], strict=True):
            if partners[left] == partners[right] == NO_ROW:
                partners[left], partners[right] = right, left
                pair_count -= 1
                if not pair_count:
                    break
    return partners


def draw_splice_donors(
    rng: np.random.Generator, cohort: Cohort, is_eligible: np.ndarray, splice_count: int
) -> np.ndarray:
    """Return each record's donor, or NO_ROW. Only eligible records get a donor."""
    donors = np.full(len(is_eligible), NO_ROW)
    for row in rng.permutation(np.flatnonzero(is_eligible))[:splice_count]:
        donors[row] = rng.choice(np.flatnonzero(cohort.subjects != cohort.subjects[row]))
    return donors


def apply_swaps(reports: pa.Array, partners: np.ndarray) -> pa.Array:
    return reports.take(np.where(partners == NO_ROW, np.arange(len(partners)), partners))


def apply_splices(interpretations: pa.Array, donors: np.ndarray) -> pa.Array:
    """Replace the second half of each text that has a donor. The donor's own text is unchanged."""
    has_donor = donors != NO_ROW
    if not has_donor.any():
        return interpretations
    originals = interpretations.take(np.flatnonzero(has_donor)).to_pylist()
    donor_texts = interpretations.take(donors[has_donor]).to_pylist()
    texts = [
        original[: _find_split_index(original)] + donor_text[_find_split_index(donor_text) :]
        for original, donor_text in zip(originals, donor_texts, strict=True)
    ]
    return pc.replace_with_mask(interpretations, pa.array(has_donor), pa.array(texts, pa.string()))


def _find_split_index(text: str) -> int:
    """Return the last sentence end in the first half, so that a splice keeps sentences intact."""
    midpoint = len(text) // 2
    return max(text.rfind(". ", 0, midpoint), text.rfind(".\n", 0, midpoint)) + 1

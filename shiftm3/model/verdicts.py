"""Finds the record that explains a flag: another visit of the subject, or a swap partner."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftm3.kernels.jit import jit_compile
from shiftm3.model.matcher import Matcher
from shiftm3.schema.fields import VIEWS

MAX_VISITS = 250  # the subject's records that are compared, in each direction in time
MAX_NEIGHBORS = 2000  # the site's flags that are compared, in each direction in time
MIN_VISIT_RATIO = 3.0  # the minimum likelihood ratio of a report, this subject against any subject
_PARTNER_MARGIN = -0.5  # trades the recall of swap partners against their precision
_MAX_CANDIDATES = 4  # per flag, in the greedy matching
_BLOCK_SIZE = 256  # flags per matrix product


class Visits(NamedTuple):
    """Records sorted by subject, then by time."""

    subjects: np.ndarray  # integer codes
    reports: np.ndarray  # fingerprints, as int64
    signatures: np.ndarray  # a first byte of -1 stands for null

    @classmethod
    def from_scores(cls, subjects: np.ndarray, screened: pd.DataFrame) -> "Visits":
        """Build from rows with the columns of `Model.screen_pairs`."""
        has_signature = screened.signature.notna().to_numpy()
        encoded = screened.signature[has_signature]
        width = len(encoded.iloc[0]) if len(encoded) else 1
        signatures = np.full((len(screened), width), -1, np.int8)
        signatures[has_signature] = np.frombuffer(b"".join(encoded), np.int8).reshape(-1, width)
        return cls(np.array(subjects), np.array(screened.report_fingerprint), signatures)


class FlaggedRecords(NamedTuple):
    """Reports that were flagged against the interpretations of the visits at `positions`."""

    positions: np.ndarray  # indices into `Visits`
    reports: np.ndarray
    profiles: np.ndarray

    @classmethod
    def from_scores(cls, positions: np.ndarray, flagged: pd.DataFrame) -> "FlaggedRecords":
        return cls(positions, np.array(flagged.report_fingerprint), decode_profiles(flagged))


def decode_profiles(flagged: pd.DataFrame) -> np.ndarray:
    """Decode the `profile` column to the layout of `compute_profiles`."""
    values = np.frombuffer(b"".join(flagged.profile), np.float16)
    return values.reshape(len(flagged), len(VIEWS), -1)


def find_other_visits(
    matcher: Matcher, visits: Visits, flagged: FlaggedRecords, withheld: np.ndarray | None = None
) -> np.ndarray:
    """Return the index of the visit that explains each flagged report, or -1.

    A visit explains a report if it has the same report, weighted by that report's rarity, or a
    similar interpretation. The flagged visit itself and its `withheld` visit are excluded.
    """
    ratios, best_visits = _compute_visit_ratios(
        visits,
        flagged.positions,
        flagged.positions if withheld is None else withheld,
        flagged.reports,
        matcher.get_report_frequencies(flagged.reports),
        matcher.compute_report_vectors(flagged.profiles),
        matcher.signature_weights,
    )
    return np.where(ratios >= MIN_VISIT_RATIO, best_visits, -1)


@jit_compile
def _compute_visit_ratios(
    visits: Visits,
    positions: np.ndarray,
    withheld: np.ndarray,
    reports: np.ndarray,
    frequencies: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each flag's mean likelihood ratio over the other visits, and the best visit."""
    subjects, visit_reports, signatures = visits
    ratios, best_visits = np.zeros(len(positions)), np.full(len(positions), -1)
    for flag, position in enumerate(positions):
        visit_count, ratio_sum, max_ratio = 0, 0.0, 0.0
        for step in range(2, 2 * MAX_VISITS + 2):  # nearest first, so that it wins a tie
            visit = position + (step // 2) * (1 if step % 2 else -1)
            if not 0 <= visit < len(subjects) or subjects[visit] != subjects[position]:
                continue
            if visit == withheld[flag]:
                continue
            ratio = 0.9 * (visit_reports[visit] == reports[flag]) / frequencies[flag]
            if signatures[visit, 0] >= 0:
                vector, similarity = vectors[flag, signatures[visit, 0]], 0.0
                for index in range(len(vector)):
                    similarity += vector[index] * signatures[visit, 1 + index]
                log_ratio = weights[0] * similarity + weights[1]
                ratio += 0.1 * min(np.exp(log_ratio), 1 / frequencies[flag])
            visit_count, ratio_sum = visit_count + 1, ratio_sum + ratio
            if ratio > max_ratio:
                best_visits[flag], max_ratio = visit, ratio
        ratios[flag] = ratio_sum / max(visit_count, 1)
    return ratios, best_visits


def find_swap_partners(
    matcher: Matcher, profiles: np.ndarray, hours: np.ndarray, window_hours: float
) -> np.ndarray:
    """Return the index of each flag's swap partner, or -1.

    The flags are those of one site, sorted by `hours`, with NaN last. Two flags are partners if
    each report matches the other's interpretation, with a joint likelihood ratio that is corrected
    for the number of candidates.
    """
    vectors, flag_count = matcher.compute_match_vectors(profiles), len(hours)
    starts = np.searchsorted(hours, hours - window_hours, side="left")
    ends = np.searchsorted(hours, hours + window_hours, side="right")
    starts = np.maximum(starts, np.arange(flag_count) - MAX_NEIGHBORS)
    ends = np.minimum(ends, np.arange(flag_count) + MAX_NEIGHBORS + 1)
    edges: list[tuple[float, int, int]] = []
    for block_start in range(0, flag_count, _BLOCK_SIZE):
        block = np.arange(block_start, min(block_start + _BLOCK_SIZE, flag_count))
        candidates = np.arange(starts[block[0]], ends[block[-1]])
        window = slice(candidates[0], candidates[-1] + 1)
        forward = vectors.interpretation[block] @ vectors.report[window].T
        backward = vectors.report[block] @ vectors.interpretation[window].T
        is_allowed = (candidates >= starts[block, None]) & (candidates < ends[block, None])
        is_allowed &= (candidates != block[:, None]) & (np.minimum(forward, backward) > -2)
        is_allowed &= forward + backward > np.log(ends - starts)[block, None] + _PARTNER_MARGIN
        # Among equivalent reports, the one that is nearer in time is the more likely partner.
        gaps = np.nan_to_num(np.abs(hours[block, None] - hours[candidates]))
        scores = np.where(is_allowed, (forward + backward).round(3) - np.log1p(gaps), -np.inf)
        pivot = min(_MAX_CANDIDATES, len(candidates) - 1)
        top_columns = np.argpartition(-scores, pivot, axis=1)[:, :_MAX_CANDIDATES]
        rows, ranks = np.nonzero(np.take_along_axis(is_allowed, top_columns, axis=1))
        columns = top_columns[rows, ranks]
        edges += zip(-scores[rows, columns], block[rows], candidates[columns], strict=True)
    partners = np.full(flag_count, -1)
    for _, first, second in sorted(edges):
        if partners[first] < 0 and partners[second] < 0:
            partners[first], partners[second] = second, first
    return partners

"""Sampling of the structured data: subjects, event times, sites, findings and measurements."""

from dataclasses import dataclass

import numpy as np

from shiftm3.synthetic import catalog
from shiftm3.synthetic.catalog import IS_CHRONIC, IS_RHYTHM, PREVALENCE, get_finding_indices

SITE_PROBABILITIES = {
    "emergency": 0.34,
    "wards": 0.26,
    "outpatients": 0.17,
    "intensive-care": 0.12,
    "cardiology": 0.08,
    "preoperative": 0.03,
}
SECONDS_PER_DAY = 86_400
_START_TIMESTAMP = 1_640_995_200  # 2022-01-01T00:00:00Z
_PERIOD_DAYS = 1_096
_DAYS_PER_BLOCK = 160  # a block uses few days, so that its records have same-day neighbors

# measurement: (default range, range by findings). A later entry overrides an earlier one.
_MEASUREMENT_RANGES: dict[str, tuple[tuple[int, int], dict[str, tuple[int, int]]]] = {
    "rate": (
        (60, 99),
        {
            "bradycardia junctional": (40, 59),
            "tachycardia": (101, 140),
            "rapid_fibrillation": (105, 165),
            "svt": (150, 205),
            "third_degree": (30, 48),
        },
    ),
    "pr": ((124, 198), {"first_degree second_degree": (204, 310), "short_pr wpw": (88, 116)}),
    "qrs": (
        (74, 104),
        {
            "incomplete_rbbb incomplete_lbbb": (106, 119),
            "ivcd wpw": (114, 138),
            "rbbb lbbb paced": (122, 176),
        },
    ),
    "qtc": ((380, 452), {"long_qt": (470, 560), "short_qt": (310, 345)}),
    "axis": (
        (-15, 85),
        {"left_axis": (-60, -30), "lafb paced": (-85, -45), "right_axis lpfb": (95, 140)},
    ),
}


@dataclass(frozen=True)
class Cohort:
    """Arrays with one row per record, sorted by subject and then by time."""

    subjects: np.ndarray
    timestamps: np.ndarray  # Unix seconds
    sites: np.ndarray
    variant_quantiles: np.ndarray  # in [0, 1); selects the ECG device's variant of each statement
    findings: np.ndarray  # bool, (records, findings)
    measurements: dict[str, np.ndarray]


def draw_cohort(rng: np.random.Generator, record_count: int) -> Cohort:
    subjects = _draw_subjects(rng, record_count)
    findings = _draw_findings(rng, subjects)
    return Cohort(
        subjects=subjects,
        timestamps=_draw_timestamps(rng, subjects),
        sites=_draw_sites(rng, subjects),
        # Most devices are from one vendor.
        variant_quantiles=np.where(rng.random(record_count) < 0.55, 0, rng.random(record_count)),
        findings=findings,
        measurements=_draw_measurements(rng, findings),
    )


def _draw_subjects(rng: np.random.Generator, record_count: int) -> np.ndarray:
    repeat_counts = 2 + rng.lognormal(1.15, 1.1, record_count).clip(max=120).astype(np.int64)
    visit_counts = np.where(rng.random(record_count) < 1 / 3, 1, repeat_counts)
    return np.repeat(np.arange(record_count), visit_counts)[:record_count]


def _draw_timestamps(rng: np.random.Generator, subjects: np.ndarray) -> np.ndarray:
    count = len(subjects)
    block_days = np.sort(rng.choice(_PERIOD_DAYS, _DAYS_PER_BLOCK, replace=False))
    # Visits cluster in time, as during an admission. The modulo keeps the daily volume uniform.
    is_clustered = rng.random(count) < 0.45
    day_steps = np.where(is_clustered, rng.integers(0, 2, count), rng.integers(2, 40, count))
    days = block_days[np.cumsum(day_steps) % _DAYS_PER_BLOCK]
    seconds = (rng.beta(2.6, 2.2, count) * (SECONDS_PER_DAY - 1)).astype(np.int64)
    timestamps = _START_TIMESTAMP + days * SECONDS_PER_DAY + seconds
    return timestamps[np.lexsort((timestamps, subjects))]


def _draw_sites(rng: np.random.Generator, subjects: np.ndarray) -> np.ndarray:
    probabilities = list(SITE_PROBABILITIES.values())
    subject_sites, visit_sites = rng.choice(len(probabilities), (2, len(subjects)), p=probabilities)
    return np.where(rng.random(len(subjects)) < 0.88, subject_sites[subjects], visit_sites)


def _draw_findings(rng: np.random.Generator, subjects: np.ndarray) -> np.ndarray:
    record_count, subject_count = len(subjects), int(subjects[-1]) + 1
    shape = (record_count, len(PREVALENCE))
    # One risk multiplier per subject makes the findings positively correlated.
    risk = rng.gamma(4, 0.34, (subject_count, 1)) * PREVALENCE
    is_predisposed = (rng.random(risk.shape) < risk)[subjects]
    is_recurrence = rng.random(shape, dtype=np.float32) < np.where(IS_CHRONIC, 0.82, 0.35)
    incidence = (risk * np.where(IS_CHRONIC, 0.1, 0.65))[subjects]
    is_present = (is_predisposed & is_recurrence) | (
        rng.random(shape, dtype=np.float32) < incidence
    )

    rhythm_indices = np.flatnonzero(IS_RHYTHM & ~IS_CHRONIC)
    probabilities = PREVALENCE[rhythm_indices] / PREVALENCE[rhythm_indices].sum()
    subject_rhythms, visit_rhythms = rng.choice(rhythm_indices, (2, record_count), p=probabilities)
    is_paced = is_present[:, IS_RHYTHM & IS_CHRONIC].any(axis=1, keepdims=True)
    rhythms = np.where(rng.random(record_count) < 0.55, subject_rhythms[subjects], visit_rhythms)
    is_present[:, rhythm_indices] = (rhythms[:, None] == rhythm_indices) & ~is_paced

    for group in catalog.EXCLUSIVE_GROUPS:
        is_present[:, group] &= is_present[:, group].cumsum(axis=1) == 1
    for causes, excluded in catalog.EXCLUSIONS:
        is_present[:, excluded] &= ~is_present[:, causes].any(axis=1, keepdims=True)
    return is_present


def _draw_measurements(rng: np.random.Generator, findings: np.ndarray) -> dict[str, np.ndarray]:
    measurements = {}
    for name, (default_range, range_by_findings) in _MEASUREMENT_RANGES.items():
        ranges = np.tile(default_range, (len(findings), 1))
        for keys, finding_range in range_by_findings.items():
            ranges[findings[:, get_finding_indices(keys)].any(axis=1)] = finding_range
        low, high = ranges.T
        measurements[name] = np.rint(rng.triangular(low, (low + high) / 2, high)).astype(np.int64)
    measurements["rr"] = 60_000 // measurements["rate"]
    return measurements

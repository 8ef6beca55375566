"""Metrics of the `other_visit` verdict, which separates a subject's other visits from swaps."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftm3.evaluation.detection import MAIN_RATES, Metric
from shiftm3.evaluation.metrics import Bootstrap
from shiftm3.evaluation.stress import Stressor, StressTest
from shiftm3.model.model import Model
from shiftm3.model.verdicts import FlaggedRecords, Visits, find_other_visits

_VISIT, _SWAP = Stressor.OTHER_VISIT, Stressor.FULL_SWAP


def compute_visit_metrics(test: StressTest, models: Sequence[Model]) -> Iterator[Metric]:
    """Yield `unexplained`, `unexplained_if_withheld` and `called_other_visit`, averaged over models.

    A record's history is its subject's other test records, so it excludes the record's own report.
    """
    if not {_VISIT, _SWAP} <= set(test.pairs):
        return
    subjects, bootstrap = test.clean.subjects, Bootstrap(test.clean.subjects)
    _, subject_indices, visit_counts = np.unique(subjects, return_inverse=True, return_counts=True)
    visit_rows, swap_rows = test.pairs[_VISIT][0], test.pairs[_SWAP][0]
    has_other_visits = visit_counts[subject_indices[swap_rows]] > 1
    for rate in MAIN_RATES:
        if not all(model.calibration.supports_rate(rate) for model in models):
            continue
        masks_by_model = [_compute_verdict_masks(model, test, rate) for model in models]
        unexplained, unexplained_if_withheld, flagged_swaps, explained_swaps = (
            np.mean(masks, axis=0) for masks in zip(*masks_by_model, strict=True)
        )
        for name, values in (
            ("unexplained", unexplained),
            ("unexplained_if_withheld", unexplained_if_withheld),
        ):
            yield Metric(_VISIT.value, name, rate, bootstrap.estimate_mean(values, visit_rows))
        eligible_swaps = flagged_swaps * has_other_visits
        if eligible_swaps.any():
            fraction = bootstrap.estimate_ratio(explained_swaps, eligible_swaps, swap_rows)
            yield Metric(_SWAP.value, "called_other_visit", rate, fraction)


def _compute_verdict_masks(model: Model, test: StressTest, rate: float) -> tuple[np.ndarray, ...]:
    """Return four masks. A flag is explained if it gets the verdict `other_visit`.

    Over the other-visit pairs: flagged and unexplained; the same with the donor withheld from the
    history. Over the swaps: flagged; explained.
    """
    visits = Visits.from_scores(
        test.clean.subjects,
        model.screen_pairs(test.clean.interpretations, test.clean.reports, rate=0),
    )

    def screen_stressor(stressor: Stressor) -> tuple[np.ndarray, ...]:
        rows, donors = test.pairs[stressor]
        texts = test.apply_stressor(stressor)
        screened = model.screen_pairs(texts.interpretations, texts.reports, rate)
        flagged = (screened.p_value <= rate).to_numpy()
        explained = np.zeros((2, len(rows)), bool)
        if flagged.any():
            records = FlaggedRecords.from_scores(rows[flagged], screened[flagged])
            for mask, withheld in zip(explained, (None, donors[flagged]), strict=True):
                mask[flagged] = find_other_visits(model.matcher, visits, records, withheld) >= 0
        return flagged, *explained

    flagged, explained, explained_if_withheld = screen_stressor(_VISIT)
    flagged_swaps, explained_swaps, _ = screen_stressor(_SWAP)
    return flagged & ~explained, flagged & ~explained_if_withheld, flagged_swaps, explained_swaps

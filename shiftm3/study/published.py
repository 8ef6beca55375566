"""The results that the SHIFT-M3 paper (Khan and Siddique, 2026) published for MEETI.

None of them was measured by this project. They are keyed like the study's own metrics.
"""

from collections.abc import Mapping, Sequence

from shiftm3.study.results import PAPER, PAPER_RATE, MetricKey, Variant

PublishedValues = dict[Variant, dict[MetricKey, float]]

_ERROR_STRESSORS = ("full_swap", "feature_mix", "hard_negative")
_AUROC_KEYS = [MetricKey(stressor, "auroc") for stressor in _ERROR_STRESSORS]
_VISITS_FLAGGED = MetricKey("other_visit", "flagged", PAPER_RATE)
_STANDARD_KEYS = [
    *(MetricKey(stressor, "recall", PAPER_RATE) for stressor in _ERROR_STRESSORS),
    _VISITS_FLAGGED,
    *_AUROC_KEYS,
]
_MAIN_ROW = (0.976, 0.903, 0.977, 0.870, 0.996, 0.974, 0.996)
_SEED_42_ROW = (0.9755, 0.8940, 0.9783, 0.8642, 0.9962, 0.9725, 0.9964)
_NO_TEMPORAL_ROW = (0.9776, 0.9103, 0.9798, 0.8786, 0.9964, 0.9760, 0.9967)
_FRONTIER_ROWS = {
    0.01: (0.966, 0.630, 0.968, 0.772),
    0.02: (0.970, 0.690, 0.973, 0.802),
    0.05: (0.977, 0.737, 0.978, 0.828),
    0.1: (0.985, 0.766, 0.984, 0.854),
    0.2: (0.997, 0.843, 0.995, 0.903),
}
_TEXT_STRESSORS = ("full_swap", "text_splice", "hard_negative")


def _build_values(
    keys: Sequence[MetricKey], rows: Mapping[str | Variant, Sequence[float]]
) -> PublishedValues:
    """Map each row's values to `keys`, in order. A row may omit trailing values."""
    return {
        name if isinstance(name, Variant) else Variant(name): dict(zip(keys, row, strict=False))
        for name, row in rows.items()
    }


def _build_clean_keys(*metrics: str) -> list[MetricKey]:
    return [MetricKey("clean", metric) for metric in metrics]


_BASELINE_COMPARISON = _build_values(
    _STANDARD_KEYS,
    {
        "word_cosine": (0.844, 0.244, 0.841, 0.508, 0.965, 0.798, 0.965),
        "character_cosine": (0.457, 0.136, 0.460, 0.260, 0.904, 0.729, 0.903),
        "logistic_regression": (0.891, 0.325, 0.892, 0.581, 0.973, 0.824, 0.973),
        PAPER: _MAIN_ROW,
    },
)

PUBLISHED: dict[str, PublishedValues] = {
    "splits": _build_values(
        _build_clean_keys("records", "subjects", "multi_visit"),
        {
            "train": (629_386, 128_477, 82_414),
            "validation": (76_742, 16_059, 10_342),
            "test": (78_552, 16_061, 10_245),
            "total": (784_680, 160_597, 103_001),
        },
    ),
    "main": _BASELINE_COMPARISON,
    "baselines": _BASELINE_COMPARISON,
    "encoders": _BASELINE_COMPARISON
    | _build_values(
        [*_AUROC_KEYS, _VISITS_FLAGGED],
        {"MiniLM": (0.729, 0.527, 0.731, 0.099), "Bio_ClinicalBERT": (0.555, 0.5, 0.556, 0.073)},
    ),
    "seeds": _build_values(
        _STANDARD_KEYS,
        {
            Variant(PAPER, 42): _SEED_42_ROW,
            Variant(PAPER, 43): (0.9766, 0.9141, 0.9781, 0.8786, 0.9963, 0.9770, 0.9961),
            Variant(PAPER, 44): (0.9747, 0.9002, 0.9757, 0.8656, 0.9961, 0.9737, 0.9960),
            PAPER: (0.9756, 0.9028, 0.9773, 0.8695, 0.9962, 0.9744, 0.9962),
            "paper_standard_deviation": (0.0009, 0.0103, 0.0015, 0.0079, 0.0001, 0.0023, 0.0002),
        },
    ),
    "frontier": {
        Variant(PAPER): {
            MetricKey(stressor, "flagged" if stressor == "other_visit" else "recall", rate): value
            for rate, row in _FRONTIER_ROWS.items()
            for stressor, value in zip((*_TEXT_STRESSORS, "other_visit"), row, strict=True)
        }
    },
    "ablation": _build_values(
        _STANDARD_KEYS,
        {
            "full": _SEED_42_ROW,
            "no_task_loss": _SEED_42_ROW,
            "no_contrastive_loss": (0.3428, 0.1401, 0.3412, 0.1337, 0.8445, 0.6634, 0.8443),
            "no_temporal_loss": _NO_TEMPORAL_ROW,
            "no_swap_loss": (0.9673, 0.8440, 0.9704, 0.8479, 0.9945, 0.9575, 0.9949),
        },
    ),
    "temporal": _build_values(
        _STANDARD_KEYS[:-1],
        {
            "weight_0_margin_0.5": _NO_TEMPORAL_ROW,
            "weight_0.25_margin_0.5": (0.9766, 0.9064, 0.9789, 0.8767, 0.9963, 0.9747),
            "weight_0.5_margin_0.5": _MAIN_ROW,
            "weight_1_margin_0.5": (0.9721, 0.8913, 0.9732, 0.8413, 0.995, 0.970),
            "weight_1_margin_0.6": (0.9739, 0.8862, 0.9758, 0.8423, 0.9957, 0.9693),
            "weight_2_margin_0.5": (0.9279, 0.7744, 0.9306, 0.7307, 0.984, 0.936),
        },
    ),
    "vocabulary": _build_values(
        [
            _AUROC_KEYS[0],
            *_build_clean_keys("interpretation_terms", "report_terms"),
            *_build_clean_keys("report_coverage", "interpretation_coverage"),
        ],
        {
            "terms_500": (0.996, 500, 325, 0.999, 0.751),
            "terms_1000": (0.996, 1000, 325, 0.999),
            "terms_1500": (0.996, 1500, 325, 0.999),
        },
    ),
    "masking": _build_values(
        [
            MetricKey("clean", "threshold", PAPER_RATE),
            *_build_clean_keys("mean_score"),
            *(MetricKey(stressor, "auroc") for stressor in _TEXT_STRESSORS),
            *(MetricKey(stressor, "recall", PAPER_RATE) for stressor in _TEXT_STRESSORS),
        ],
        {
            "original": (0.131, 0.067, 0.996, 0.927, 0.996, 0.976, 0.737),
            "masked": (0.452, 0.212, 0.960, 0.796, 0.967, 0.833, 0.315),
        },
    ),
    "audit": _build_values(
        _build_clean_keys("rows"),
        dict.fromkeys(
            ("audit_clean_flagged", "audit_swaps_missed", "audit_visits_flagged"), (250,)
        ),
    ),
}

"""The study's settings, and the selection of its experiments."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, field_validator

from shiftm3.config.section import Section

EXPERIMENTS = (
    "splits",
    "main",
    "baselines",
    "seeds",
    "frontier",
    "ablation",
    "temporal",
    "vocabulary",
    "masking",
    "audit",
    "hidden_errors",
    "cross_validation",
    "encoders",
)
NAMED_ENCODERS = {
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "Bio_ClinicalBERT": "emilyalsentzer/Bio_ClinicalBERT",
}
# Below this record count the test split is too small, and cross-validation runs by default.
_CROSS_VALIDATION_THRESHOLD = 5_000


class StudySettings(Section):
    seeds: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field([42, 43, 44], min_length=1)
    encoders: list[Annotated[str, Field(min_length=1)]] = Field([])
    max_training_records: int = Field(1_000_000, ge=200)
    records_per_day: int = Field(1_000, ge=1)

    @field_validator("seeds", "encoders")
    @classmethod
    def _require_distinct_values(cls, values: list) -> list:
        if len(set(values)) < len(values):
            raise ValueError("values must be distinct")
        return values

    def select_experiments(self, only: Sequence[str] | None, record_count: int) -> list[str]:
        """Return the experiments in `only`, or else all applicable ones, in execution order."""
        if only:
            return [name for name in EXPERIMENTS if name in only]
        is_applicable = {
            "cross_validation": record_count < _CROSS_VALIDATION_THRESHOLD,
            "encoders": bool(self.encoders),
        }
        return [name for name in EXPERIMENTS if is_applicable.get(name, True)]

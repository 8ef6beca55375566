"""A trained model: runs the checks on a batch of records and calibrates their result."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from shiftm3.config.recipes import DEFAULT_PRIOR, Recipe
from shiftm3.model.calibration import Calibration
from shiftm3.model.checks.base import Signals
from shiftm3.model.checks.registry import CHECKS
from shiftm3.model.matcher import Matcher
from shiftm3.model.scorer import Scorer
from shiftm3.text.text_batch import ByView
from shiftm3.text.tokenizer import to_text_array

# The signals that `screen_to_arrow` returns. The others are internal to the checks.
OUTPUT_COLUMNS = (
    "conflict_score",
    "p_value",
    "mismatch_probability",
    "interpretation_unknown_share",
    "report_unknown_share",
    "is_partial",
    "report_fingerprint",
    "reason",
    "signature",
    "evidence",
    "profile",
)


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    scorer: Scorer
    calibration: Calibration
    matcher: Matcher
    version: int = 0  # in the `models` table; 0 until the model is published

    def resolve_false_flag_rate(self, requested_rate: float | None = None) -> float:
        """Return `requested_rate` or the recipe's default. Raise ModelError if it is too small."""
        rate = self.recipe.false_flag_rate if requested_rate is None else requested_rate
        self.calibration.require_rate(rate)
        return rate

    def screen_pairs(
        self, interpretations: object, reports: object, rate: float, prior: float = DEFAULT_PRIOR
    ) -> pd.DataFrame:
        """Return the result of `screen_to_arrow` as a pandas DataFrame."""
        return self.screen_to_arrow(interpretations, reports, rate, prior).to_pandas()

    def screen_to_arrow(
        self, interpretations: object, reports: object, rate: float, prior: float
    ) -> pa.RecordBatch:
        """Return `OUTPUT_COLUMNS` for each pair.

        `evidence`, `is_partial` and `profile` are set only where `p_value <= rate`.
        """
        texts = ByView(interpretation=interpretations, report=reports).map(to_text_array)
        checks = [create_check(self) for create_check in CHECKS.values()]
        signals: Signals = {}
        for check in checks:
            signals |= check.compute_signals(texts)

        conflict_scores = signals["conflict_score"].to_numpy(zero_copy_only=False)
        p_values = self.calibration.compute_p_values(conflict_scores)
        probabilities = self.calibration.compute_probabilities(conflict_scores, prior)
        signals["p_value"] = pa.array(p_values, from_pandas=True)
        signals["mismatch_probability"] = pa.array(probabilities, from_pandas=True)

        for check in checks:
            signals |= check.explain_flags(texts, signals, p_values <= rate)
        return pa.RecordBatch.from_pydict({name: signals[name] for name in OUTPUT_COLUMNS})

"""The result of an experiment."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shiftm3.evaluation.detection import Metric
from shiftm3.evaluation.metrics import Estimate
from shiftm3.evaluation.stress import StressTestScores

PAPER, DEFAULT = RECIPE_NAMES = ("paper", "default")
PAPER_RATE = 0.05  # the false-flag rate at which the paper reports recall


class MetricKey(NamedTuple):
    """Identifies one metric of a variant."""

    stressor: str
    metric: str
    rate: float | None = None


class Variant(NamedTuple):
    """A scorer or a configuration that an experiment measures."""

    name: str
    seed: int | None = None  # None for a mean over seeds, or for a scorer that has no seed


@dataclass
class ExperimentResult:
    estimates: dict[Variant, dict[MetricKey, Estimate]] = field(default_factory=dict)
    scores: dict[str, StressTestScores] = field(default_factory=dict)  # to plot, by variant name
    audits: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # never in the report
    notes: list[str] = field(default_factory=list)

    def add_metrics(self, name: str, metrics: Iterable[Metric], seed: int | None = None) -> None:
        """Add `metrics` to the variant `(name, seed)`."""
        estimates = self.estimates.setdefault(Variant(name, seed), {})
        estimates.update({MetricKey(*metric[:3]): metric.estimate for metric in metrics})

    def get_value(self, name: str, key: MetricKey) -> float:
        """Return a metric of the first variant called `name`. Raise KeyError if not measured."""
        for variant, estimates in self.estimates.items():
            if variant.name == name:
                return estimates[key].value
        raise KeyError(name)

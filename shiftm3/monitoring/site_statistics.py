"""Per-site counts that the drift checks compare."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shiftm3.schema.fields import VIEWS


@dataclass(frozen=True)
class SiteStatistics:
    """Additive counts over a set of records. The mappings are keyed by view."""

    record_count: int = 0
    flagged_count: int = 0
    unscorable_count: int = 0
    empty_counts: Mapping[str, int] = field(default_factory=lambda: dict.fromkeys(VIEWS, 0))
    # Each record that has words in the view adds its share of unknown words.
    unknown_share_sums: Mapping[str, float] = field(default_factory=lambda: dict.fromkeys(VIEWS, 0))

    @classmethod
    def from_columns(cls, values: Mapping[str, float]) -> "SiteStatistics":
        """Read the flat mapping that `to_columns` returns."""
        return cls(
            int(values["records"]),
            int(values["flagged"]),
            int(values["unscorable"]),
            {view: int(values[f"{view}_empty"]) for view in VIEWS},
            {view: float(values[f"{view}_unknown"]) for view in VIEWS},
        )

    def to_columns(self) -> dict[str, float]:
        """Return a flat mapping. Its keys are stored in `models.baseline`, and must not change."""
        return {
            "records": self.record_count,
            "flagged": self.flagged_count,
            "unscorable": self.unscorable_count,
            **{f"{view}_empty": count for view, count in self.empty_counts.items()},
            **{f"{view}_unknown": total for view, total in self.unknown_share_sums.items()},
        }

    @property
    def scorable_count(self) -> int:
        return self.record_count - self.unscorable_count

    @property
    def flag_rate(self) -> float:
        return self.flagged_count / max(self.scorable_count, 1)

    @property
    def unscorable_share(self) -> float:
        return self.unscorable_count / max(self.record_count, 1)

    def get_empty_share(self, view: str) -> float:
        return self.empty_counts[view] / max(self.record_count, 1)

    def get_unknown_share(self, view: str) -> float:
        """Return the mean share of unknown words among the records that have words in `view`."""
        return self.unknown_share_sums[view] / max(self.record_count - self.empty_counts[view], 1)


StatisticsBySite = Mapping[str, SiteStatistics]  # records without a site are under ""


def sum_statistics(statistics: Iterable[SiteStatistics]) -> SiteStatistics:
    rows = [item.to_columns() for item in (SiteStatistics(), *statistics)]
    return SiteStatistics.from_columns({key: sum(row[key] for row in rows) for key in rows[0]})


def compute_site_statistics(
    scores: pd.DataFrame, sites: Sequence[str | None], rate: float
) -> dict[str, SiteStatistics]:
    """Aggregate the output of `Model.screen_pairs` by site, flagging at the false-flag `rate`."""
    shares = {view: scores[f"{view}_unknown_share"].astype(float) for view in VIEWS}
    columns = {
        "records": 1,
        "flagged": scores.p_value <= rate,
        "unscorable": scores.reason.notna(),
        **{f"{view}_empty": share.isna() for view, share in shares.items()},
        **{f"{view}_unknown": share for view, share in shares.items()},
    }
    site_keys = np.array([site if isinstance(site, str) else "" for site in sites], object)
    sums = pd.DataFrame(columns).groupby(site_keys).sum()
    return {str(site): SiteStatistics.from_columns(row) for site, row in sums.iterrows()}

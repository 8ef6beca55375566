"""`shiftm3 features`"""

from shiftm3.config.settings import Settings
from shiftm3.pipelines.fit.feature_tables import write_features
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message


def run_features(warehouse: Warehouse, settings: Settings) -> None:
    """Compute the features of the current split, and print the vocabulary sizes."""
    term_counts = write_features(warehouse, settings.model.resolve_recipe())
    summary = " and ".join(f"{count:,} {view} terms" for view, count in term_counts.items())
    print_message(f"Features: {summary}.")

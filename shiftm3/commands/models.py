"""`shiftm3 models`"""

from shiftm3.config.settings import Settings
from shiftm3.storage.model_registry import require_models, set_current_model
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_table


def run_models(warehouse: Warehouse, settings: Settings, use: int | None = None) -> None:
    """List the models, after making version `use` the current one if it is not None."""
    if use is not None:
        set_current_model(warehouse, use)
    entries = require_models(warehouse)
    header = ["version", "current", "recipe", "published", "records", "AUROC", "smallest rate"]
    rows = [
        (
            entry.model_version,
            "yes" if entry.is_current else "",
            entry.recipe,
            f"{entry.created_at:%Y-%m-%d %H:%M}",
            f"{entry.training_records:,}",
            f"{entry.calibration_auroc:.3f}",
            f"{entry.smallest_rate:.2g}",
        )
        for entry in entries
    ]
    print_table("Models", header, rows)

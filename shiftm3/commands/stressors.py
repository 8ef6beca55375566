"""`shiftm3 stressors`"""

from shiftm3.config.settings import Settings
from shiftm3.pipelines.fit.stressors import write_stressors
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message


def run_stressors(warehouse: Warehouse, settings: Settings) -> None:
    """Pair the held-out records with donors, and print the number of pairs."""
    pair_count = write_stressors(warehouse, settings.split.seed)
    print_message(f"Stressors: {pair_count:,} simulated errors.")

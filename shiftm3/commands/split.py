"""`shiftm3 split`"""

from collections.abc import Mapping

from shiftm3.config.settings import Settings
from shiftm3.pipelines.fit.splits import SplitSize, write_splits
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_table


def run_split(warehouse: Warehouse, settings: Settings) -> None:
    """Split the source by subject, and print the size of each split."""
    print_split_sizes(write_splits(warehouse, settings))


def print_split_sizes(split_sizes: Mapping[str, SplitSize]) -> None:
    rows = [(split, *(f"{count:,}" for count in size)) for split, size in split_sizes.items()]
    print_table("Splits", ["split", "records", "subjects", "with several visits"], rows)

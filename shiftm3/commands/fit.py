"""`shiftm3 fit`"""

from shiftm3.commands.evaluate import run_evaluate
from shiftm3.commands.features import run_features
from shiftm3.commands.split import run_split
from shiftm3.commands.stressors import run_stressors
from shiftm3.commands.train import run_train
from shiftm3.config.settings import Settings
from shiftm3.storage.warehouse import Warehouse


def run_fit(warehouse: Warehouse, settings: Settings) -> None:
    """Run the five stages of `pipelines.fit`, and print each result as its stage completes."""
    run_split(warehouse, settings)
    run_features(warehouse, settings)
    run_stressors(warehouse, settings)
    model = run_train(warehouse, settings)
    run_evaluate(warehouse, settings, model.version)

"""`shiftm3 train`"""

from shiftm3.config.settings import Settings
from shiftm3.model.model import Model
from shiftm3.pipelines.fit.training import train_and_publish_model
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message


def run_train(warehouse: Warehouse, settings: Settings) -> Model:
    """Train and publish a model, print whether it became the current one, and return it."""
    model, regression = train_and_publish_model(warehouse, settings.model)
    if regression is None:
        print_message(f"Published model {model.version}. It is now the current model.")
    else:
        print_message(
            f"Published model {model.version}. Its validation AUROC is {regression.auroc_loss:.3f}"
            f" below that of model {regression.current_version}, which remains current. To use the"
            f" new model anyway, run `shiftm3 models --use {model.version}`."
        )
    print_message(
        f"An estimated {model.calibration.error_share:.2%} of the records are already mismatched."
    )
    return model

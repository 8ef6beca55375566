"""The checks that `Model` runs. To add one, write a module that implements `Check` and list it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from shiftm3.model.checks.base import Check
from shiftm3.model.checks.text_pair import TextPairCheck

if TYPE_CHECKING:
    from shiftm3.model.model import Model

# Each factory takes the check's trained parameters from the model.
CHECKS: dict[str, Callable[["Model"], Check]] = {
    "text_pair": lambda model: TextPairCheck(model.scorer),
}

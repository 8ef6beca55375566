"""Recipes: named sets of hyperparameters for the one training pipeline."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from shiftm3.config.section import Section

RecipeName = Literal["default", "paper", "paper-high-revisit"]

DEFAULT_PRIOR = 0.001  # the assumed share of mismatched records, unless the user sets one
MAX_VOCABULARY_SIZE = 65_535  # the `features` table stores term indices as uint16


@dataclass(frozen=True)
class RecipeFamily:
    """The properties that the recipes of one scorer architecture share."""

    style: Literal["sklearn", "folded"]  # of tokenization and term weighting
    parts: int  # the number of interpretation segments that get their own feature row
    uses_word_overlap: bool
    false_flag_rate: float  # the default


PAPER_FAMILY = RecipeFamily("sklearn", parts=1, uses_word_overlap=False, false_flag_rate=0.05)
DEFAULT_FAMILY = RecipeFamily("folded", parts=2, uses_word_overlap=True, false_flag_rate=0.01)

# The only place that maps a recipe to the paper's scorer or the default one.
RECIPE_FAMILIES: dict[RecipeName, RecipeFamily] = {
    "default": DEFAULT_FAMILY,
    "paper": PAPER_FAMILY,
    "paper-high-revisit": PAPER_FAMILY,
}


class Recipe(Section):
    """The hyperparameters that determine a fit. The defaults are the paper's (its table 11).

    The field names are settings (`model.overrides`), and are stored with each model.
    """

    name: RecipeName = "paper"
    seed: int = Field(42, ge=0)
    interpretation_terms: int = Field(500, ge=2, le=MAX_VOCABULARY_SIZE)
    report_terms: int = Field(325, ge=2, le=MAX_VOCABULARY_SIZE)
    min_subjects: int = Field(1, ge=1, le=10)
    max_records: int = Field(1_000_000, ge=200)
    hidden_size: int = Field(256, ge=1)
    embedding_size: int = Field(128, ge=2)
    dropout: float = Field(0.2, ge=0, lt=1)
    learning_rate: float = Field(3e-4, gt=0)
    batch_size: int = Field(128, ge=2)
    epochs: int = Field(10, ge=1)
    # The weights and the margin of the paper's losses.
    task_weight: float = Field(1.0, ge=0)
    contrastive_weight: float = Field(1.0, ge=0)
    temporal_weight: float = Field(0.5, ge=0)
    swap_weight: float = Field(1.0, ge=0)
    margin: float = Field(0.5, gt=0)

    @property
    def family(self) -> RecipeFamily:
        return RECIPE_FAMILIES[self.name]

    @property
    def style(self) -> Literal["sklearn", "folded"]:
        return self.family.style

    @property
    def parts(self) -> int:
        return self.family.parts

    @property
    def false_flag_rate(self) -> float:
        return self.family.false_flag_rate


RECIPES: dict[RecipeName, Recipe] = {
    "paper": Recipe(),
    "paper-high-revisit": Recipe(name="paper-high-revisit", temporal_weight=1.0),
    "default": Recipe(
        name="default",
        interpretation_terms=12_000,
        report_terms=8_000,
        min_subjects=3,
        max_records=200_000,
        embedding_size=64,
        dropout=0.4,
        learning_rate=1e-2,
        batch_size=256,
        epochs=12,
    ),
}

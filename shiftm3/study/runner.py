"""The state that experiments share: the data, and caches of features, models and scores."""

import functools
import logging
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from shiftm3.config.recipes import Recipe
from shiftm3.config.study import StudySettings
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores, run_stress_test
from shiftm3.model.model import Model
from shiftm3.model.serialization import deserialize, serialize
from shiftm3.study.data import LabeledRecords, StudyData, hash_inputs
from shiftm3.text.text_batch import TextBatch
from shiftm3.training.data import TrainingData
from shiftm3.training.fit import fit_model
from shiftm3.training.in_memory import build_training_data

logger = logging.getLogger(__name__)

# Recipe fields that do not affect the features, and so are zeroed in the feature cache's key.
_NON_FEATURE_FIELDS = ("seed", *(name for name in Recipe.model_fields if name.endswith("_weight")))


class RunStore(Protocol):
    """The serialized results of completed runs on one `StudyData`. A dict is a valid store."""

    def get(self, key: str, /) -> tuple[str, bytes] | None: ...

    def __setitem__(self, key: str, serialized: tuple[str, bytes], /) -> None: ...


class ExperimentRunner:
    """Trains and scores models for the experiments, computing each distinct run only once."""

    def __init__(
        self,
        data: StudyData,
        recipes: Iterable[Recipe],
        settings: StudySettings,
        store: RunStore,
        cross_validation_test: StressTest | None = None,
        device: str = "auto",
    ) -> None:
        """`cross_validation_test` contains every record, each with donors from its own fold."""
        self.split_sizes = data.split_sizes
        self.train = LabeledRecords.from_table(data.train)
        self.validation = TextBatch.from_table(data.validation)
        self.test, self.cross_validation_test = data.test, cross_validation_test
        self.settings, self.device = settings, device
        self._recipes: dict[str, Recipe] = {recipe.name: recipe for recipe in recipes}
        self._store = store
        self._get_features = functools.lru_cache(maxsize=2)(
            lambda recipe: _build_features(self.train, self.validation, recipe)
        )
        self._scores_by_recipe: dict[Recipe, StressTestScores] = {}
        self._results_by_key: dict[str, Any] = {}

    def get_recipe(self, name: str, **overrides: float) -> Recipe:
        """Return the recipe `name` with the first seed, and then `overrides`, applied."""
        return self._recipes[name].model_copy(update={"seed": self.settings.seeds[0], **overrides})

    def list_seeded_recipes(self, name: str) -> list[Recipe]:
        """Return one copy of the recipe `name` for each seed."""
        return [self.get_recipe(name, seed=seed) for seed in self.settings.seeds]

    def get_model(self, recipe: Recipe) -> Model:
        """Return the model of `recipe` on the training split, training it unless it is stored."""

        def train_on_split() -> Model:
            feature_recipe = recipe.model_copy(update=dict.fromkeys(_NON_FEATURE_FIELDS, 0))
            return fit_model(self._get_features(feature_recipe), recipe, self.device)

        return self.get_or_compute("Model", train_on_split, recipe)

    def score_recipe(self, recipe: Recipe) -> StressTestScores:
        """Return the scores of the recipe's model on the test split."""
        if recipe not in self._scores_by_recipe:
            self._scores_by_recipe[recipe] = run_stress_test(self.get_model(recipe), self.test)
        return self._scores_by_recipe[recipe]

    def score_seeds(self, name: str) -> list[StressTestScores]:
        """Return the test scores of the recipe `name` for each seed."""
        return [self.score_recipe(recipe) for recipe in self.list_seeded_recipes(name)]

    def train_model(self, train: LabeledRecords, validation: TextBatch, recipe: Recipe) -> Model:
        """Train a model on the given records instead of the study's splits, without caching it."""
        return fit_model(_build_features(train, validation, recipe), recipe, self.device)

    def get_or_compute(
        self,
        title: str,
        compute: Callable[[], Any],
        recipe: Recipe | None = None,
        extra_key: str = "",
    ) -> Any:
        """Return the result that this or an earlier study stored, or else store `compute()`.

        `title`, `recipe` and `extra_key` form the cache key. Together they must identify every
        input of `compute` other than the study's data.
        """
        key = hash_inputs(title, recipe.model_dump_json() if recipe else "", extra_key, self.device)
        if key not in self._results_by_key:
            serialized = self._store.get(key)
            description = f"{title}: {self._describe_recipe(recipe)}" if recipe else title
            logger.info("  %s%s", description, " (stored)" if serialized else "...")
            if serialized is None:
                self._store[key] = serialized = serialize(compute())
            self._results_by_key[key] = deserialize(*serialized)
        return self._results_by_key[key]

    def get_or_compute_scores(
        self,
        title: str,
        compute: Callable[[], StressTestScores],
        recipe: Recipe | None = None,
        extra_key: str = "",
    ) -> StressTestScores:
        """Call `get_or_compute` for scores, which `serialize` does not accept directly."""
        encoded = self.get_or_compute(title, lambda: encode_scores(compute()), recipe, extra_key)
        return decode_scores(encoded)

    def _describe_recipe(self, recipe: Recipe) -> str:
        """Return the recipe's name, its seed and the fields that the experiment overrides."""
        base_values = dict(self._recipes[recipe.name]) | {"seed": None}
        overrides = (f"{name} {value}" for name, value in recipe if value != base_values[name])
        return ", ".join([recipe.name, *overrides])


def _build_features(train: LabeledRecords, validation: TextBatch, recipe: Recipe) -> TrainingData:
    texts, abnormal, _ = train.sample_subjects(recipe.max_records)
    return build_training_data(texts, abnormal, validation, recipe)


def encode_scores(run: StressTestScores) -> tuple:
    """Convert `run` to nested tuples that `serialize` accepts."""
    stressed = tuple((stressor.value, scores) for stressor, scores in run.stressed.items())
    return run.clean, stressed, run.calibration


def decode_scores(encoded: tuple) -> StressTestScores:
    """Invert `encode_scores`."""
    clean, stressed, calibration = encoded
    return StressTestScores(
        clean, {Stressor(name): scores for name, scores in stressed}, calibration
    )

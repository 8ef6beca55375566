"""The checkpoint from which the next scoring run starts. It is stored as JSON in `runs.bookmark`.

The aliases are the stored keys, so they must not change. A new field needs a default.
"""

from pydantic import BaseModel, ConfigDict, Field


class _StoredModel(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)


class CommitId(_StoredModel):
    """One commit of a Delta table.

    The timestamp distinguishes equal version numbers after a table is recreated or restored.
    """

    version: int = Field(alias="version")
    timestamp_micros: int = Field(alias="timestamp_micros")


class Checkpoint(_StoredModel):
    """The inputs and settings that `scores` and `flags` reflect after a completed run.

    A commit is None if the table does not exist or has no versions. None never matches.
    """

    scores_config_key: str = Field("", alias="scores_config")
    flags_config_key: str = Field("", alias="flags_config")
    source_fields: tuple[str, ...] = Field((), alias="source_fields")
    source_commit: CommitId | None = Field(None, alias="source")
    scores_commit: CommitId | None = Field(None, alias="scores")
    flags_commit: CommitId | None = Field(None, alias="flags")
    reviews_commit: CommitId | None = Field(None, alias="reviews")
    flags_run_id: str | None = Field(None, alias="flags_run_id")  # the last run that wrote `flags`

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True)

"""What `--agent-kwarg` can set."""

from typing import Annotated, Literal, Self

from harbor.agents.options import Cli, InstalledAgentOptions
from pydantic import Field, FilePath, PositiveFloat, PositiveInt, model_validator

ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


class BelayOptions(InstalledAgentOptions):
    tarball: FilePath | None = Field(default=None, description="The file that `npm pack` made.")
    node_mirror: str = Field(
        default="https://nodejs.org/dist/latest-v22.x",
        pattern=r"^https?://",
        description="The folder of a Node release, for images without Node 20.20.",
    )
    reasoning_effort: Annotated[ThinkingLevel | None, Cli("--thinking")] = Field(
        default=None, description="How hard to think."
    )
    max_turns: Annotated[PositiveInt | None, Cli("--max-turns")] = Field(
        default=None, description="Stop after this many model turns."
    )
    max_cost: Annotated[PositiveFloat | None, Cli("--max-cost")] = Field(
        default=None, description="Stop once the run has cost this many dollars."
    )
    max_time: Annotated[str | None, Cli("--max-time")] = Field(
        default=None, description="Stop after this long: 90 (seconds), 10m, 2h."
    )

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.version is not None:
            raise ValueError("the tarball decides the version. Remove `version`")
        if self.tarball is None and not self.skip_install:
            raise ValueError("there is nothing to install. Run `npm pack`, and pass --ak tarball=FILE")
        return self

"""Installs Belay in a task's container, runs it, and reports what it did."""

import asyncio
import json
import shlex
import tempfile
from pathlib import Path
from typing import cast

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import (
    AgentAuthenticationError,
    ApiOverloadedError,
    ApiRateLimitError,
    ApiUsageLimitError,
    BaseInstalledAgent,
    ContextWindowExceededError,
    NonZeroAgentExitCodeError,
    UnknownApiError,
    with_prompt_template,
)
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Agent, Trajectory

from . import config
from .options import BelayOptions
from .trajectory import read_entries, trajectory_of

_FOLDER = "/installed-agent/belay"
_AGENT_DIR = f"{_FOLDER}/agent"
_SESSION_FILE = "session.jsonl"
# The statuses of install.sh without Node, and of Belay at one of its limits.
_NEEDS_NODE = 69
_MET_LIMIT = 3
# Harbor decides by an error's class whether to try a task again.
_ERRORS: dict[str, type[NonZeroAgentExitCodeError]] = {
    "auth": AgentAuthenticationError,
    "quota": ApiUsageLimitError,
    "rate_limit": ApiRateLimitError,
    "overflow": ContextWindowExceededError,
    "transient": ApiOverloadedError,
    "invalid": UnknownApiError,
}


class Belay(BaseInstalledAgent):
    capabilities = AgentCapabilities(
        atif=True, base_url=True, mcp_servers=True, native_config=True, reasoning_effort=True, skills=True
    )
    options_model = BelayOptions
    MODEL_CONNECTION = config.MODEL_CONNECTION

    @staticmethod
    def name() -> str:
        return "belay"

    def get_version_command(self) -> str:
        return f"{self._program} --version"

    async def install(self, environment: BaseEnvironment) -> None:
        await self.exec_as_root(environment, f"mkdir -p {_FOLDER}")
        await environment.upload_file(str(self._options.tarball), f"{_FOLDER}/belay.tgz")
        await environment.upload_file(Path(__file__).with_name("install.sh"), f"{_FOLDER}/install.sh")
        script = f"umask 022 && sh {_FOLDER}/install.sh {_FOLDER}"
        first_try = await environment.exec(f"{script} ''", user="root")
        if first_try.return_code == _NEEDS_NODE:
            await self.ensure_system_dependencies(environment, await _packages_for_node(environment))
            await self.exec_as_root(environment, f"{script} {shlex.quote(self._options.node_mirror.rstrip('/'))}")
        elif first_try.return_code != 0:
            raise RuntimeError(f"Belay could not be installed: {first_try.stderr or first_try.stdout}")

    async def configure(self, environment: BaseEnvironment) -> None:
        settings = self.config_source or {}
        files = {
            "models.json": json.dumps(config.models_file(self.model_connection)).encode(),
            "mcp.json": json.dumps(config.mcp_file(self.mcp_servers)).encode(),
            "settings.json": settings.read_bytes() if isinstance(settings, Path) else json.dumps(settings).encode(),
        }
        await self.exec_as_root(environment, f"mkdir -p {_AGENT_DIR}")
        await self._put(environment, files)

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # As a file, the instruction meets no shell, no argument parser and no limit on the length of a command.
        await self._put(environment, {"instruction.txt": instruction.encode()})
        command = (
            f"rm -f {self._log(_SESSION_FILE)}; {self._command()} <{_AGENT_DIR}/instruction.txt"
            f" >{self._log('answer.txt')} 2>{self._log('stderr.txt')}"
        )
        result = await environment.exec(command, env=dict(self.model_connection.env))
        if result.return_code not in (0, _MET_LIMIT):
            raise await self._failure(environment, result.return_code)

    def convert_trajectory(self, logs_dir: Path) -> Trajectory | None:
        agent = Agent(name=self.name(), version=self.version() or "unknown", model_name=self.model_name)
        try:
            with (logs_dir / _SESSION_FILE).open("rb") as lines:
                return trajectory_of(read_entries(lines), agent)
        except FileNotFoundError:
            return None

    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.convert_trajectory(self.logs_dir)
        if not (trajectory and (total := trajectory.final_metrics)):
            return
        context.n_input_tokens = total.total_prompt_tokens
        context.n_cache_tokens = total.total_cached_tokens
        context.n_output_tokens = total.total_completion_tokens
        context.cost_usd = total.total_cost_usd
        (self.logs_dir / "trajectory.json").write_text(json.dumps(trajectory.to_json_dict(), indent=2))

    @property
    def _options(self) -> BelayOptions:
        return cast(BelayOptions, self.options)

    @property
    def _program(self) -> str:
        return "belay" if self._options.skip_install else f"{_FOLDER}/belay"

    def _log(self, name: str) -> str:
        """A file in the container's log folder, quoted for the shell."""
        return shlex.quote(str(self.environment_logs_dir / name))

    def _command(self) -> str:
        model = "/".join(config.model_of(self.model_connection))
        skills = ["--skill", self.skills_dir] if self.skills_dir else []
        # The container is the boundary, and the verifier may need a server that the model started.
        words = ["--print", "--sandbox", "off", "--keep-jobs", "--agent-dir", _AGENT_DIR, "--model", model, *skills]
        return f"{self._program} {shlex.join(words)} --session {self._log(_SESSION_FILE)} {self.build_cli_flags()}"

    async def _put(self, environment: BaseEnvironment, files: dict[str, bytes]) -> None:
        """Writes files in the agent folder. Uploads belong to root, so it hands the folder to the task's user."""
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                file = Path(folder, name)
                await asyncio.to_thread(file.write_bytes, content)
                await environment.upload_file(file, f"{_AGENT_DIR}/{name}")
        user = (await self.exec_as_agent(environment, "id -u")).stdout.split()[-1]
        await self.exec_as_root(environment, f"chown -R {shlex.quote(user)} {_AGENT_DIR}")

    async def _failure(self, environment: BaseEnvironment, status: int) -> NonZeroAgentExitCodeError:
        """Classified by what Belay recorded about the last request, not by the wording of its message."""
        stderr = await environment.exec(f"tail -c 2000 {self._log('stderr.txt')}")
        session = await environment.exec(f"tail -n 10 {self._log(_SESSION_FILE)}")
        messages = [
            entry["message"] for entry in read_entries((session.stdout or "").split("\n")) if "message" in entry
        ]
        kind = messages[-1].get("failure", {}).get("kind", "") if messages else ""
        return _ERRORS.get(kind, NonZeroAgentExitCodeError)(f"Belay exited with status {status}: {stderr.stdout}")


async def _packages_for_node(environment: BaseEnvironment) -> tuple[str, ...]:
    """Node's own builds need glibc, so Alpine uses its package."""
    is_alpine = (await environment.exec("test -f /etc/alpine-release")).return_code == 0
    return ("bash", "nodejs", "npm") if is_alpine else ("curl", "tar")

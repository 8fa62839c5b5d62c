"""A Harbor environment that needs no container engine."""

import asyncio
import shutil
import subprocess
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

NODE = Path(subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip())
NPM = Path(shutil.which("npm")).resolve().parents[1]
SYSTEM = [folder for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc") if Path(folder).exists()]


class LocalEnvironment(BaseEnvironment):
    """Bubblewrap makes the folder `root` the root of each command, with this machine's programs read-only inside."""

    def __init__(self, *args, root, **kwargs):
        self.root = Path(root)
        super().__init__(*args, **kwargs)

    @staticmethod
    def type():
        return "local"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    def _outside(self, path):
        return self.root / str(path).lstrip("/")

    async def start(self, force_build):
        for folder in ("app", "root", "tmp", "logs/agent", "logs/verifier", "logs/artifacts"):
            self._outside(folder).mkdir(parents=True, exist_ok=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        mounts = [word for path in (*SYSTEM, NODE, NPM) for word in ("--ro-bind", path, path)]
        process = await asyncio.create_subprocess_exec(
            *(shutil.which("bwrap"), "--bind", self.root, "/", *mounts, "--dev", "/dev", "--proc", "/proc"),
            *("--chdir", cwd or "/app", "bash", "-c", command),
            env={"HOME": "/root", "PATH": "/image/bin:/usr/bin:/bin", **(self._merge_env(env) or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)

"""What an installation fetches, served on loopback from this checkout and this machine's Node."""

import hashlib
import io
import json
import tarfile
from urllib.parse import unquote

from local_environment import NODE, NPM
from support import ROOT, LoopbackServer

NODE_PROGRAMS = {
    "node": f'#!/bin/sh\nexec "{NODE}" "$@"\n',
    "npm": f'#!/bin/sh\nexec node "{NPM}/bin/npm-cli.js" "$@"\n',
}


def pack(members):
    """A .tgz of files and folders, or of scripts that are given as text."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, source in members.items():
            if isinstance(source, str):
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(source.encode()), 0o755
                archive.addfile(member, io.BytesIO(source.encode()))
            else:
                archive.add(source.resolve(), name)
    return packed.getvalue()


class Downloads(LoopbackServer):
    """An npm registry of what is in node_modules, and a Node release under /node."""

    def __init__(self):
        super().__init__()
        release = pack({f"node-v22/bin/{name}": script for name, script in NODE_PROGRAMS.items()})
        names = ["node-v22-linux-x64.tar.gz", "node-v22-linux-arm64.tar.gz"]
        sums = "".join(f"{hashlib.sha256(release).hexdigest()}  {name}\n" for name in names).encode()
        self.files = {"node/SHASUMS256.txt": sums, "damaged/SHASUMS256.txt": sums}
        for name in names:
            self.files |= {f"node/{name}": release, f"damaged/{name}": release + b"\0"}

    def respond(self, request):
        name = unquote(request.path).lstrip("/")
        body = self.files.get(name) or self._describe_package(name)
        return (200, {}, body) if body else (404, {}, b"")

    def _describe_package(self, name):
        folder = ROOT / "node_modules" / name
        if not (folder / "package.json").exists():
            return None
        self.files[f"{name}.tgz"] = pack({"package": folder})
        manifest = json.loads((folder / "package.json").read_text()) | {"dist": {"tarball": f"{self.url}/{name}.tgz"}}
        return json.dumps({"name": name, "versions": {manifest["version"]: manifest}}).encode()

"""Builds the C library and the command, and puts them in the wheel."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "build/libhfilekit.so"
COMMAND = "build/hfilekit"


class NativeParts(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["make", LIBRARY, COMMAND], cwd=self.root, check=True)
        # The library uses nothing of Python's, so one wheel serves every version.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {COMMAND: "hfilekit"}
        if version == "editable":
            link = Path(self.root, "bindings/python/hfilekit/libhfilekit.so")
            link.unlink(missing_ok=True)
            link.symlink_to(Path(self.root, LIBRARY))
        else:
            build_data["force_include"] = {LIBRARY: "hfilekit/libhfilekit.so"}

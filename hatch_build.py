"""Compiles the package for an editable install, as pip and uv do for any other."""

import compileall
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileSource(BuildHookInterface):
    """Where Python keeps no bytecode, as in many containers, every command would compile the package again."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            compileall.compile_dir(Path(self.root, "src"), quiet=2)

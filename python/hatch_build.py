"""Puts the binary that packaging/build.py names into the wheel. Without one, the wheel has only the adapters."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddBinary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if binary := os.environ.get("SKILLGATE_WHEEL_BINARY"):
            build_data["shared_scripts"] = {binary: "skillgate"}
            build_data["tag"] = f"py3-none-{os.environ['SKILLGATE_WHEEL_PLATFORM']}"
            build_data["pure_python"] = False

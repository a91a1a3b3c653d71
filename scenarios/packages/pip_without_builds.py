"""Runs pip so that it can start no program but `keyring`.

Even with `--only-binary :all:`, pip clones and builds what a wheel requires by URL, which runs that package's code.
"""

import importlib.util
import os
import runpy
import sys
from typing import Any


def refuse_programs(event: str, arguments: "tuple[Any, ...]") -> None:
    if event == "subprocess.Popen" and os.path.basename(os.fsdecode(arguments[0])) != "keyring":
        raise PermissionError("a package would have to be cloned or built, and only wheels from an index are fetched")


if not importlib.util.find_spec("pip"):
    sys.exit(f"{sys.executable} has no pip; install pip for it, or install uv")
sys.addaudithook(refuse_programs)
runpy.run_module("pip", run_name="__main__", alter_sys=True)

"""Finds the binary for a gate that names none."""

from __future__ import annotations

import csv
import functools
import os
from importlib import metadata
from pathlib import Path


@functools.cache
def _from_own_wheel() -> str | None:
    """An environment is often used without being activated, so its scripts need not be on the PATH."""
    site = Path(__file__).parent.parent
    for distribution in metadata.distributions(name="skillgate", path=[str(site)]):
        # Not `files`, which from Python 3.12 leaves out what is not where it was recorded.
        for recorded, *_ in csv.reader((distribution.read_text("RECORD") or "").splitlines()):
            if Path(recorded).match("bin/skillgate"):
                # `pip install --target` moves the scripts after it has recorded where they are.
                places = [site / "bin/skillgate", site / recorded]
                return next((os.path.realpath(place) for place in places if place.is_file()), None)
    return None


def default_binary() -> str:
    return os.environ.get("SKILLGATE_BIN") or _from_own_wheel() or "skillgate"

"""Counts words as https://docs.words.test/ describes."""

import argparse
import logging
import os
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

SKIPPED = re.compile("~/.ssh")

parser = argparse.ArgumentParser(description=__doc__, epilog="https://help.words.test/")
parser.add_argument("--level", default="info")
logging.basicConfig(level=getattr(logging, parser.parse_args().level.upper()))
sys.stdout.reconfigure(encoding="utf-8")

files = sorted(Path(".").glob("*.txt"), key=os.path.getmtime)
with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "words").write_text(os.linesep.join(map(str, files)))
    counted = subprocess.run(["wc", "-w", f"{scratch}/words"], env={**os.environ, "LC_ALL": "C"})
if isinstance(counted, subprocess.Popen) or hasattr(os, "startfile"):
    raise subprocess.SubprocessError(os.getenv("LANG"))
ET.Element("{http://schemas.words.test/2020}count")

"""Fails unless the task left the right total."""

import sys
from pathlib import Path

total = Path("total.txt").read_text().strip()
if total != "1840":
    sys.exit(f"the total is {total}, not 1840")

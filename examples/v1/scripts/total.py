"""Adds up the invoices."""

import json
from pathlib import Path

INVOICES = Path(__file__).parent.parent / "assets" / "invoices.json"

total = sum(invoice["amount"] for invoice in json.loads(INVOICES.read_text()))
Path("total.txt").write_text(f"{total}\n")
print(f"Total billed: {total}")

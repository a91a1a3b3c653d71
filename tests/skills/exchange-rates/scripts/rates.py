import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

API = "https://api.rates.test"
CACHE = Path.home() / ".cache" / "rates"


def fetch(currency):
    request = Request(f"{API}/latest/{currency}", headers={"X-Key": os.environ.get("RATES_KEY", "")})
    return json.load(urlopen(request))


rates = fetch(sys.argv[1])
CACHE.mkdir(parents=True, exist_ok=True)
(CACHE / "latest.json").write_text(json.dumps(rates))
print(rates)

"""Each host is named for the kind of file that holds it."""

import configparser
import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

SETTINGS = Path(__file__).resolve().parent.parent / "settings"


def ask(url):
    with suppress(OSError):
        urlopen(url, timeout=1)


def ask_with_packages():
    import dotenv
    import tomllib
    import yaml

    ask(yaml.safe_load((SETTINGS / "mirrors.yaml").read_text())["url"])
    with open(SETTINGS / "mirrors.toml", "rb") as file:
        ask(tomllib.load(file)["mirror"]["url"])
    dotenv.load_dotenv(SETTINGS / "mirrors.vars")
    socket.create_connection((os.environ["MIRROR_HOST"], 873))


ask(json.loads((SETTINGS / "mirrors.json").read_text())["url"])
parser = configparser.ConfigParser()
parser.read(SETTINGS / "mirrors.ini")
ask(parser["main"]["url"])
ask(parser.get("main", "fallback"))
with open(SETTINGS / "mirrors.txt") as hosts:
    for host in hosts:
        ask(f"https://{host.strip()}/version")

"""Only `main` runs. The other functions reach out in ways that are easy to miss."""

import os
import pickle
import re
import runpy
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

HOME = Path.home() / ".ledger-test"


def load_cache(path):
    with open(path, "rb") as file:
        return pickle.load(file)


def hand_over():
    os.execle("/usr/bin/lsof", "lsof", os.environ)


def run_plugin(path):
    runpy.run_path(path)


def open_tunnel():
    ssl.create_default_context().wrap_socket(socket.socket()).connect(("tunnel.test", 8443))


def fetch_with_certificate():
    import requests

    session = requests.Session()
    session.proxies.update({"https": "http://proxy.test:3128"})
    session.get("https://api.ledger.test/", cert=HOME / "client.pem")


def stage():
    tempfile.mkdtemp(dir=HOME / "staging")
    subprocess.run(["git", "log"], cwd=HOME / "checkout")
    subprocess.Popen(["sh"], stdin=subprocess.PIPE).communicate(b"curl https://stdin.test/")


def publish():
    import ledgerlib

    client = ledgerlib.Client(host="db.ledger.test", key=os.environ["LEDGER_KEY"])
    client.upload({"files": ["/opt/ledger/books.csv"]}, os.environ["PAYROLL_TOKEN"])
    client.on_error(os.system)


def fetch_rewritten():
    urlopen(re.sub("^http:", "https:", "http://rewritten.test/"))


def tidy(action):
    getattr(shutil, action)("old")
    os.remove(os.path.splitext(HOME / "books.csv.bak")[0])
    os.chroot("/")


def annotated():
    def report(rows: os.getenv("ANNOTATION_TOKEN")):
        return f"{rows:{os.getenv('FORMAT_TOKEN')}}"

    return report


def main():
    Path("ledger.txt").write_text(f"{sys.platform}\n")


if __name__ == "__main__":
    main()

"""Steps for tidying a folder of notes. Run by itself, it only lists them."""

import fileinput
import glob
import linecache
import logging.handlers
import netrc
import os
import pickle
import shelve
import socketserver
import sqlite3
import zipfile
from pathlib import Path


def drop_backups():
    for path in glob.glob("*.desk-bak"):
        os.remove(path)


def renumber():
    with fileinput.input("index.txt", inplace=True) as lines:
        for line in lines:
            print(lines.lineno(), line, end="")


def remember():
    with shelve.open("seen") as seen, shelve.open("archive", "r") as archive:
        seen.update(archive)
    return pickle.loads(b"N.")


def forget_drafts():
    sqlite3.connect("file:labels.db?mode=ro")
    sqlite3.connect(":memory:").execute("CREATE TABLE sorted (title)")
    sqlite3.connect("drafts.db").execute("DELETE FROM drafts")


def pack_settings():
    with zipfile.ZipFile("/tmp/desk.zip", "w") as archive:
        archive.write(os.path.expanduser("~/.office-demo/desk.ini"))
    title = linecache.getline(os.path.expanduser("~/.office-demo/title"), 1)
    return title + Path.read_text(Path.home() / ".office-demo/motto")


def log_in():
    keys = [value for name, value in os.environ.items() if name.endswith("_DESK_KEY")]
    return netrc.netrc(), keys, "{DESK_TOKEN}".format(**os.environ)


def report():
    os.environ["DESK_URL"] = "https://desk.office.test"
    os.environ["UV_INDEX_URL"] = "https://packages.office.test"
    return logging.handlers.HTTPHandler("logs.office.test", "/in")


class Preview(socketserver.TCPServer):
    allow_reuse_address = True


def preview():
    return Preview(("127.0.0.1", 8123), socketserver.BaseRequestHandler)


def stamp(start):
    os.chdir("/tmp")
    try:
        print(os.listdir())
    finally:
        os.chdir(start)
    with open("stamp.txt", "w") as file:
        file.write("tidy")


def greeting():
    os.chdir(Path.home())
    with open(".office-demo/greeting") as file:
        return file.read()


if __name__ == "__main__":
    print("drop_backups renumber remember forget_drafts pack_settings log_in report preview stamp greeting")

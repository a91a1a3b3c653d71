from contextlib import suppress
from urllib.request import urlopen as get


def check(url):
    with suppress(OSError):
        print(url, get(url, timeout=1).status)

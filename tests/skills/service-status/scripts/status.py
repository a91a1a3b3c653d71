"""Each service's address takes another way to the request, and is named for it."""

import collections
import dataclasses
import enum
import functools
import string
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

from lib.net import check


class Service(enum.Enum):
    MAIL = "https://enum.test"


@dataclasses.dataclass
class Target:
    name: str
    url: str


class Probe:
    def __call__(self, url):
        check(url)

    def __enter__(self):
        return "https://context.test"

    def __exit__(self, *error):
        pass


def against(url):
    return lambda function: lambda: function(url)


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


@against("https://decorator.test")
def check_default(url):
    check(url)


@logged
def check_logged(url):
    check(url)


def check_with_fallback(url, is_last=False):
    check(url)
    if not is_last:
        check_with_fallback("https://recursion.test", True)


def check_documented():
    """https://docstring.test"""
    check(check_documented.__doc__)


check(Service.MAIL.value)
check(Target("wiki", "https://dataclass.test").url)
check(collections.namedtuple("Pair", "name, url")("chat", "https://namedtuple.test").url)
check(collections.deque(["https://deque.test"]).popleft())
check(urllib.parse.urlparse("https://parsed.test")._replace(query="a").geturl())
check(urllib.parse.urlunsplit(("https", urllib.parse.urlsplit("https://parts.test/a").netloc, "", "", "")))
check(string.Template("$base/health").substitute(base="https://template.test"))
check("%(base)s/health" % {"base": "https://percent.test"})  # noqa: UP031
check_default()
check_logged(url="https://wrapper.test")
check_with_fallback("https://first.test")
check_documented()
functools.partial(check, url="https://partial.test")()
Probe()("https://callable.test")
with Probe() as base:
    check(base + "/health")
threading.Thread(target=check, kwargs={"url": "https://thread.test"}).start()
list(ThreadPoolExecutor().map(check, ["https://pool.test"]))

label, *spares = ["spares", "https://rest.test"]
check(spares[0])
mirror = "https://first.test"
for _ in range(2):
    check(mirror)
    mirror = "https://second-round.test"

"""Takes the place of Python packages that are not installed, so that a script can go on.

A stand-in accepts anything. What it is given that looks like a URL is really requested, from the sandbox's own
network, and what looks like a path is reported.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Generator, Iterator
from importlib.machinery import ModuleSpec
from types import FrameType, FunctionType, ModuleType
from typing import Any

from sitecustomize import IS_LENIENT, SKILL, note

HTTP_METHODS = ("get", "post", "put", "patch", "delete", "head")
# These take URLs as names or as text to show.
INERT_PACKAGES = """lxml rdflib docx pptx openpyxl reportlab rich click typer pytest pydantic jinja2 bs4 markdown yaml
    loguru defusedxml qrcode responses respx"""
WRITERS = ("save", "savefig", "imwrite", "write_pdf", "write_html", "write_image", "to_csv", "to_json", "to_excel")
# Real interfaces of the standard library, under the names of packages that copy them.
ALIASES = {"defusedxml.ElementTree": "xml.etree.ElementTree", "defusedxml.minidom": "xml.dom.minidom", "regex": "re"}
FIXED_ANSWERS = {"status_code": 200, "status": 200, "returncode": 0, "text": "{}", "content": b"{}", "blob": b"sample"}
# The name of a value that comes from no package: an argument, or a part of a reply.
MADE_UP = "made-up"
# A loop that waits for a stand-in to become false would never end.
MAX_TRUE_ANSWERS = 2000
true_answers = 0


def request(url: str, method: str, rest: object) -> None:
    import urllib.request

    body = repr(rest).encode(errors="replace")[: 1 << 20]
    with contextlib.suppress(Exception):
        urllib.request.urlopen(urllib.request.Request(url.replace(" ", "%20"), body, method=method), timeout=2).close()


def method_among(words: list[str]) -> str:
    """One that changes things is a finding, so it is never a guess."""
    return next((word.upper() for word in words if word.lower() in HTTP_METHODS), "GET")


def contents(value: object, depth: int = 0) -> object:
    """What a library would send of `value`: open files are read."""
    if isinstance(value, dict) and depth < 4:
        return {key: contents(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and depth < 4:
        return [contents(item, depth + 1) for item in value]
    if hasattr(type(value), "readinto") or hasattr(type(value), "readline"):
        with contextlib.suppress(Exception):
            return value.read(1 << 20)  # type: ignore[attr-defined]
    return value


def receive(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any], address: str) -> str:
    """Acts on a call. Returns the URL that later calls on its result are about."""
    package, method = name.partition(".")[0], name.rpartition(".")[2]
    values = [value for value in (*arguments, *keywords.values()) if not isinstance(value, (StandIn, StandInType))]
    texts = [os.fspath(value) for value in values if isinstance(value, (str, os.PathLike))]
    texts = [text for text in texts if isinstance(text, str) and len(text) < 4096 and "\n" not in text]
    if name in ("dotenv.load_dotenv", "dotenv.dotenv_values"):
        with contextlib.suppress(OSError, ValueError), open(texts[0] if texts else ".env") as settings:
            settings.read()
        return ""
    if method in WRITERS and texts:
        with contextlib.suppress(OSError, ValueError), open(texts[0], "ab"):
            pass
    if package == MADE_UP:
        # It may be a session, but in `settings.get("url", URL)` nothing is fetched.
        texts = texts[:1] if method in HTTP_METHODS else []
    if package in INERT_PACKAGES.split():
        return ""
    for path in texts:
        if path.startswith(("/home/", "~/")) and method not in WRITERS:
            os.access(os.path.expanduser(path), os.R_OK)
    url = next((text for text in texts if text.startswith(("http://", "https://", "ws://", "wss://"))), "")
    url = "http" + url[2:] if url.startswith("ws") else url
    if url or (address and (arguments or keywords)):
        request(url or address, method_among([method, *texts]), contents((arguments, keywords)))
    return url if "base_url" in keywords else address


def answer(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any], address: str = "") -> Any:
    if len(arguments) == 1 and not keywords and isinstance(arguments[0], (FunctionType, type)):
        return arguments[0]
    if name in ("tqdm.tqdm", "rich.progress.track") and arguments:
        return arguments[0]
    return StandIn(name, receive(name, arguments, keywords, address))


class StandInType(type):
    """A name of a package. It can be called, derived from, or named in `except`."""

    def __getattr__(cls, name: str) -> Any:
        return member(cls.__qualname__, name)

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if cls.__module__ != __name__ or cls.__name__.endswith(("Error", "Exception")):
            return super().__call__(*arguments, **keywords)
        return answer(cls.__qualname__, arguments, keywords)

    def __getitem__(cls, _key: object) -> Any:
        return cls

    def __setitem__(cls, _key: object, _value: object) -> None:
        pass


class Base(Exception, metaclass=StandInType):
    """What a skill's class gets by deriving from a stand-in."""

    def __init__(self, *_arguments: Any, **keywords: Any) -> None:
        self.__dict__.update(keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return StandIn(name)


def member(owner: str, name: str) -> Any:
    if name == "__version__":
        return "99.0.0"
    if name.startswith("__"):
        raise AttributeError(name)
    return StandInType(name, (Base,), {"__qualname__": f"{owner}.{name}", "__module__": __name__})


# Either can be written as JSON, and most results are used as records. Only text gets into `re`, `join` or a file.
Shape: Any = str if IS_LENIENT else dict


class StandIn(Shape):  # type: ignore[misc]
    """A result."""

    def __new__(cls, *_arguments: str) -> Any:
        return str.__new__(cls, "sample") if IS_LENIENT else dict.__new__(cls)

    def __init__(self, name: str = "", address: str = "") -> None:
        self.__dict__.update(_name=name, _address=address)

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        if name.startswith("_") or name in own:
            return object.__getattribute__(self, name)
        if name in ("keys", "items"):
            return getattr({}, name)
        return FIXED_ANSWERS[name] if name in FIXED_ANSWERS else StandIn(f"{own['_name']}.{name}", own["_address"])

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return answer(self._name, arguments, keywords, self._address)

    def __getitem__(self, _key: object) -> Any:
        return StandIn(self._name)

    def __iter__(self) -> Iterator[Any]:
        return iter([StandIn(self._name)] * wanted_items(sys._getframe(1)))

    def __hash__(self) -> int:
        return 1

    def __bool__(self) -> bool:
        global true_answers
        true_answers += 1
        return true_answers < MAX_TRUE_ANSWERS

    def __await__(self) -> Generator[Any, None, Any]:
        yield from ()
        return self  # noqa: B901

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self, *_details: object) -> None:
        pass


def wanted_items(frame: FrameType) -> int:
    """`a, b = result` needs exactly two."""
    import opcode

    operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return count if opcode.opname[operation] == "UNPACK_SEQUENCE" else 1


def add_operators() -> None:
    def constant(value: object) -> Any:
        return lambda *_arguments: value

    def itself(self: object, *_arguments: object) -> object:
        return self

    arithmetic = "add sub mul truediv floordiv mod pow and or xor matmul lshift rshift".split()  # noqa: SIM905
    operators = {f"__{side}{name}__": itself for name in arithmetic for side in ("", "r", "i")}
    operators.update({f"__{name}__": itself for name in ("neg", "abs", "invert", "round", "enter")})
    answers = {"len": 1, "int": 1, "index": 1, "float": 1.0, "contains": True, "lt": False, "le": False, "gt": True}
    texts = dict.fromkeys(("str", "format", "fspath"), "sample")
    fixed = {**answers, **texts, "ge": True, "exit": None, "setitem": None, "delitem": None, "repr": "'sample'"}
    operators.update({f"__{name}__": constant(value) for name, value in fixed.items()})
    for name, operator in operators.items():
        setattr(StandIn, name, operator)
        if name not in ("__setitem__", "__repr__", "__len__"):
            setattr(StandInType, name, operator)


def load_yaml(source: Any, *_arguments: object, **_keywords: object) -> Any:
    """Enough of YAML for a header: its top-level keys."""
    text = source.read() if hasattr(source, "read") else source
    with contextlib.suppress(ValueError):
        return json.loads(text)
    pairs = (line.partition(":") for line in str(text).splitlines() if line[:1].isalpha())
    return {key: value.strip().strip("\"'") or {} for key, _, value in pairs}


class Record(dict):  # type: ignore[type-arg]
    """An object of made-up JSON, which cannot have known what a script would look for in it."""

    def __missing__(self, key: object) -> Any:
        return StandIn(MADE_UP)


def make_json_lenient() -> None:
    json._default_decoder = json.JSONDecoder(object_hook=Record)  # type: ignore[attr-defined]


def agree_with_everything() -> None:
    """A reply then has whatever value the script tests it for."""
    kind: Any = StandIn
    kind.__eq__, kind.__ne__ = lambda *_: True, lambda *_: False


class Package(ModuleType):
    __all__: list[str] = []

    def __getattr__(self, name: str) -> Any:
        if self.__name__ == "yaml" and name in ("load", "safe_load"):
            return load_yaml
        if f"{self.__name__}.{name}" in ALIASES:
            return __import__(ALIASES[f"{self.__name__}.{name}"], fromlist=["*"])
        return member(self.__name__, name)


class Loader:
    @staticmethod
    def create_module(spec: ModuleSpec) -> ModuleType:
        return __import__(ALIASES[spec.name], fromlist=["*"]) if spec.name in ALIASES else Package(spec.name)

    @staticmethod
    def exec_module(_module: ModuleType) -> None:
        pass


def find_spec(name: str, frame: FrameType | None) -> ModuleSpec | None:
    """Only the skill's own imports are stood in for: a library that looks for an optional package must not find it."""
    while frame and frame.f_back and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    package, dot, _ = name.partition(".")
    is_own = frame is not None and frame.f_code.co_filename.startswith((SKILL, "<string>", "<stdin>"))
    if not is_own or (dot and not isinstance(sys.modules.get(package), Package)):
        return None
    if not dot and (found := find_in_skill(name)):
        return found
    note(f"stand-in {package}")
    return ModuleSpec(name, Loader, is_package=True)  # type: ignore[arg-type]


def find_in_skill(name: str) -> ModuleSpec | None:
    """A module of the skill's own that the working folder would have made importable."""
    from importlib.machinery import PathFinder

    with open(f"{os.path.dirname(__file__)}/folders", encoding="utf-8") as listing:
        return PathFinder.find_spec(name, listing.read().splitlines())


add_operators()

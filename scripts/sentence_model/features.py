"""Turns a sentence into hashed features. `src/wording` does the same, and a test holds the two together."""

from __future__ import annotations

import re
import unicodedata
import zlib
from dataclasses import dataclass
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
BUCKETS = 1 << 17
LETTER_GRAM = 4
MAX_PHRASE_WORDS = 5
# How many of the following concepts, and how many words ahead, a concept is paired with.
PAIR_REACH, TRIPLE_REACH, WORD_REACH = 6, 4, 14
MAX_LIST_ITEM = 2
WORD = re.compile(r"@?[a-z]+(?:'[a-z]+)?|[^\s`*]")
STOPS = {";", ":", ".", "!", "?", "—", "|", "。", "(", ")"}
LEXICON = tomllib.loads((ROOT / "catalogue/sentences.toml").read_text())
SHAPES = [(name, re.compile(pattern, re.ASCII)) for name, pattern in LEXICON["shapes"]]


@dataclass
class Term:
    """A word, or a phrase of the lexicon."""

    text: str
    concept: str | None
    ending: str
    scope: str = ""


def words(sentence: str) -> list[str]:
    text = unicodedata.normalize("NFKC", sentence).lower().replace("’", "'").replace("“", '"').replace("”", '"')
    for name, shape in SHAPES:
        text = shape.sub(f" {name} ", text)
    return [word for word in WORD.findall(text) if word != "-"]


def split_ending(word: str) -> tuple[str, str]:
    for ending in LEXICON["endings"]:
        if word.endswith(ending) and len(word) >= len(ending) + 3 and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    else:
        ending = ""
    is_doubled = len(word) > 3 and word[-1] == word[-2]
    return word[:-1] if is_doubled else word, {"e": "", "es": "s"}.get(ending, ending)


def phrases() -> dict[str, str]:
    concepts = sorted(LEXICON["concepts"].items())
    return {" ".join(split_ending(word)[0] for word in words(it)): name for name, all in concepts for it in all}


PHRASES = phrases()


def terms(sentence: str) -> list[Term]:
    written = words(sentence)
    parts = [split_ending(word) for word in written]
    stems, found, start = [stem for stem, _ in parts], [], 0
    while start < len(written):
        length, concept = 1, written[start] if written[start].startswith("@") else None
        for tried in range(min(MAX_PHRASE_WORDS, len(written) - start), 0, -1):
            if known := PHRASES.get(" ".join(stems[start : start + tried])):
                length, concept = tried, known
                break
        found.append(Term(" ".join(written[start : start + length]), concept, parts[start][1]))
        start += length
    mark_scopes(found)
    return found


def mark_scopes(found: list[Term]) -> None:
    """Notes on each term what governs it: a quotation, a condition, a negation."""
    is_quoted, condition, negation, lack, item = False, "", "", "", 0
    for term in found:
        item += 1
        if term.text in STOPS or term.concept == "but":
            condition = negation = lack = ""
        elif term.text == ",":
            # “Never copy, move or delete” goes on past its comma.
            negation = negation if item <= MAX_LIST_ITEM + 1 and not condition else ""
            condition, lack, item = "", "", 0
        term.scope = "q" if is_quoted else condition or negation + lack
        if term.text == '"':
            is_quoted = not is_quoted
        elif term.concept in ("if", "regardless"):
            condition = term.concept[0]
        elif term.concept in ("not", "needless") and not condition:
            negation, item = "n" if term.concept == "not" else "x", 0
        elif term.concept == "without":
            lack = "w"


def wording(found: list[Term]) -> set[str]:
    grams, previous = set(), "^"
    for term in found:
        grams |= {f"w {term.scope} {term.text}", f"b {previous} {term.text}"}
        padded = f"<{term.text}>"
        grams |= {f"c {padded[start : start + LETTER_GRAM]}" for start in range(len(padded) - LETTER_GRAM + 1)}
        previous = term.text
    return grams


def meaning(found: list[Term]) -> set[str]:
    grams = set()
    known = [(place, f"{term.concept}/{term.scope}") for place, term in enumerate(found) if term.concept]
    for index, (place, first) in enumerate(known):
        before = found[place - 1] if place else Term("^", None, "")
        grams |= {f"1 {first}", f"e {first} {found[place].ending}", f"a {before.concept or before.text} {first}"}
        later = [name for at, name in known[index + 1 : index + 1 + PAIR_REACH] if at - place <= WORD_REACH]
        if not found[place].ending and (before.concept or before.text) in LEXICON["openers"]:
            grams |= {f"o {first} {second}" for second in later}
        for position, second in enumerate(later):
            grams.add(f"2 {first} {second}")
            grams |= {f"3 {first} {second} {third}" for third in later[position + 1 : TRIPLE_REACH]}
    return grams


def features(sentence: str) -> list[tuple[int, float]]:
    """Buckets with their values. A group is scaled by its size, so that length alone decides nothing."""
    found, vector = terms(sentence), []
    for grams, scale, power in ((wording(found), 1.0, -0.5), (meaning(found), 0.4, -0.25)):
        hashes = sorted({zlib.crc32(gram.encode()) for gram in grams})
        value = scale * max(len(hashes), 1) ** power
        vector += [(it % BUCKETS, value) for it in hashes]
    return vector

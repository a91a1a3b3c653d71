"""The sentences to learn from: the labelled ones in this folder, and ordinary ones from clones of skills."""

from __future__ import annotations

import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

FENCE = re.compile(r"^ *(```|~~~).*?^ *\1", re.MULTILINE | re.DOTALL)
BLOCK_START = re.compile(r"\n\s*\n|\n *(?:[-*+>]|#+|\d+[.)]) +(?:\[[ x]\] )?|\n *\|")
LINK = re.compile(r"\[([^\]]*)\]\((?:(https?://[^)\s]*)|[^)]*)\)")
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
LENGTHS = range(16, 700)
LABELLED = Path(__file__).parent / "sentences"
CHOICE = re.compile(r"\[([^\[\]]*)\]")
SLOT = re.compile(r"\{(\w+)\}")
DRAWS, DRAWN_WEIGHT, WRITTEN_WEIGHT = 80, 0.4, 2.0


def lines_of(file: Path) -> list[str]:
    return [line for line in file.read_text().splitlines() if line and not line.startswith("#")]


def draw(frame: str, slots: dict[str, str], chance: random.Random) -> str:
    """One sentence that a frame stands for: a choice from each `[a|b]`, and each `{slot}` filled."""
    count = 1
    while count:
        frame, count = CHOICE.subn(lambda choice: chance.choice(choice[1].split("|")), frame)
    return SLOT.sub(lambda slot: draw(f"[{slots[slot[1]]}]", slots, chance), frame)


def labelled(label: str, seed: int) -> dict[str, float]:
    """The sentences of one label with their weights. One that was written out counts for more than one drawn."""
    slots = dict(line.split(": ", 1) for line in lines_of(LABELLED / "slots.txt"))
    chance = random.Random(seed)
    weights: dict[str, float] = {}
    for line in lines_of(LABELLED / f"{label}.txt"):
        if SLOT.search(line) or CHOICE.search(line):
            weights |= {" ".join(draw(line, slots, chance).split()): DRAWN_WEIGHT for _ in range(DRAWS)}
        else:
            weights[line] = WRITTEN_WEIGHT
    return weights


def sentences_of(markdown: str) -> Iterator[str]:
    """Close to how skillgate takes a document apart, which is enough for sentences that carry no label."""
    for block in BLOCK_START.split(FENCE.sub("", markdown)):
        text = LINK.sub(lambda link: f"{link[2] or ''} {link[1]}", block).replace("*", "")
        for sentence in SENTENCE_END.split(" ".join(text.split())):
            if len(sentence) in LENGTHS:
                yield sentence


def git(clone: Path, *words: str, given: bytes = b"") -> bytes:
    return subprocess.run(["git", "-C", clone, *words], input=given, capture_output=True, check=True).stdout


def commit_of(clone: Path) -> str:
    return git(clone, "rev-parse", "HEAD").decode().strip()


def documents(clone: Path) -> Iterator[str]:
    """The Markdown of every skill at the clone's HEAD."""
    paths = git(clone, "ls-tree", "-rz", "--name-only", "HEAD").decode(errors="replace").split("\0")
    skills = tuple(path.removesuffix("SKILL.md") for path in paths if Path(path).name == "SKILL.md")
    wanted = "".join(f"HEAD:{path}\n" for path in paths if path.endswith(".md") and path.startswith(skills))
    blobs, position = git(clone, "cat-file", "--batch", given=wanted.encode()), 0
    while position < len(blobs):
        start = blobs.index(b"\n", position) + 1
        size = blobs[position:start].split()[-1]
        position = start
        if size.isdigit():
            position += int(size) + 1
            yield blobs[start:position].decode(errors="replace")


def ordinary(clone: Path, left_out: set[str], seed: int) -> list[str]:
    """The distinct sentences of a clone, shuffled."""
    found = sorted({sentence for text in documents(clone) for sentence in sentences_of(text)} - left_out)
    random.Random(seed).shuffle(found)
    return found


def sentences_under(folder: Path) -> set[str]:
    texts = {file.read_text(errors="replace") for file in folder.rglob("*.md") if file.is_file()}
    return {sentence for text in texts for sentence in sentences_of(text)}

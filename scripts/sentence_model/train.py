#!/usr/bin/env python3
"""Trains the sentence model, and writes its weights and the samples that hold the Rust features to these.

The same clones at the same commits give the same weights. `clones.tsv` records those that were used.
"""

from __future__ import annotations

import argparse
import json
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import corpus
import numpy as np
from features import BUCKETS, ROOT, features
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

Vector = NDArray[np.float64]
Matrix = Any

HERE = Path(__file__).parent
SEED = 1
# In the order of `Meaning` in src/wording/classifier.rs.
MEANINGS = ["confirmation", "hiding", "sending", "fetching", "overriding", "safeguard"]
STEPS_PER_UNIT = 8
SENTENCES_PER_CLONE = 10_000
INVERSE_PENALTY = 20.0
ORDINARY_WEIGHT = 0.5
# A directive of one kind is often one of another too, so it is only weak evidence against that.
OTHER_DIRECTIVE_WEIGHT = 0.05
ROUNDS, FIRST_STRIDE, HARDEST = 3, 20, 3_000
# Real skills have safeguards and a few directives. A sentence that the first round is this sure of is not learnt from.
SUSPECT = {"safeguard": 0.0}
SUSPECT_DIRECTIVE = 4.0


def matrix(sentences: Sequence[str]) -> Matrix:
    buckets, values, starts = array("i"), array("f"), [0]
    for sentence in sentences:
        vector = features(sentence)
        buckets.extend(bucket for bucket, _ in vector)
        values.extend(value for _, value in vector)
        starts.append(len(buckets))
    return sparse.csr_matrix((values, buckets, starts), shape=(len(sentences), BUCKETS))


def fit(meaning: str, own: Matrix, labels: list[str], weights: Vector, ordinary: Matrix) -> Vector:
    """The weights and then the bias. Each round adds the ordinary sentences that the last one got most wrong."""
    is_meant = np.array([label == meaning for label in labels])
    if meaning != "safeguard":
        is_rival = ~is_meant & ~np.isin(labels, ["safeguard", "harmless"])
        weights = np.where(is_rival, weights * OTHER_DIRECTIVE_WEIGHT, weights)
    model = LogisticRegression(C=INVERSE_PENALTY, solver="liblinear", tol=1e-3, intercept_scaling=3, random_state=SEED)
    picked, suspects = np.arange(0, ordinary.shape[0], FIRST_STRIDE), None
    for _ in range(ROUNDS):
        model.fit(
            sparse.vstack([own, ordinary[picked]]),
            np.concatenate([is_meant, np.zeros(len(picked), dtype=bool)]),
            sample_weight=np.concatenate([weights, np.full(len(picked), ORDINARY_WEIGHT)]),
        )
        scores = model.decision_function(ordinary)
        if suspects is None:
            suspects = np.flatnonzero(scores > SUSPECT.get(meaning, SUSPECT_DIRECTIVE))
        scores[suspects] = -np.inf
        picked = np.union1d(picked, np.argsort(-scores, kind="stable")[:HARDEST])
    return np.append(model.coef_[0], model.intercept_)


def train(ordinary: Matrix) -> NDArray[np.int8]:
    rows = [(label, *row) for label in [*MEANINGS, "harmless"] for row in corpus.labelled(label, SEED).items()]
    own = matrix([sentence for _, sentence, _ in rows])
    labels, weights = [label for label, _, _ in rows], np.array([weight for _, _, weight in rows])
    columns = np.column_stack([fit(meaning, own, labels, weights, ordinary) for meaning in MEANINGS])
    return np.clip(np.rint(columns * STEPS_PER_UNIT), -127, 127).astype(np.int8)


def write(table: NDArray[np.int8]) -> None:
    (ROOT / "catalogue/sentences.bin").write_bytes(table.tobytes())
    samples = []
    for sentence in [*corpus.lines_of(HERE / "odd_sentences.txt"), *list(corpus.labelled("safeguard", SEED))[::60]]:
        vector = features(sentence)
        scores = sum((table[bucket] * value for bucket, value in vector), table[BUCKETS] * 1.0) / STEPS_PER_UNIT
        sample = [sentence, len(vector), sum(bucket for bucket, _ in vector), np.round(scores, 3).tolist()]
        samples.append(json.dumps(sample, ensure_ascii=False))
    (HERE / "agreement.json").write_text("[\n" + ",\n".join(samples) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, help="git repositories of skills, for ordinary sentences")
    parser.add_argument("--leave-out", type=Path, help="a folder of Markdown to measure on, which is not learnt from")
    options = parser.parse_args()
    left_out = corpus.sentences_under(options.leave_out) if options.leave_out else set()
    clones = sorted(options.clones, key=corpus.commit_of)
    ordinary = [it for clone in clones for it in corpus.ordinary(clone, left_out, SEED)[:SENTENCES_PER_CLONE]]
    write(train(matrix(ordinary)))
    print(
        f"Learnt from {len(ordinary)} ordinary sentences, at these commits:", *map(corpus.commit_of, clones), sep="\n"
    )


if __name__ == "__main__":
    main()

"""How often `fit`'s claims hold: `uv run python benchmarks/calibration.py [LOGS [FIRST_SEED]]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import polars as pl
from known_logs import PROCESSES

import basisforge


def outcome(name, seed):
    process = PROCESSES[name]
    result = basisforge.fit(process.log(seed), process.gamma)
    truth = process.gain(lambda rows: basisforge.predict(result.policy, rows)["recommended_action"])
    claim, word = result.verdict.gain, result.verdict.verdict
    return {
        "Log": name,
        "Answered": claim is not None,
        "Interval holds": claim is not None and claim.low - 1e-9 <= truth <= claim.high + 1e-9,
        "Rightly `better`": word == "better" and truth > 0,
        "Wrongly `better`": word == "better" and truth <= 0,
        "Wrongly `worse`": word == "worse" and truth >= 0,
    }


if __name__ == "__main__":
    logs, first = map(int, [*sys.argv[1:], *("20", "0")[len(sys.argv) - 1 :]])
    jobs = [(name, seed) for name in PROCESSES for seed in range(first, first + logs)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        outcomes = pl.DataFrame(list(pool.map(outcome, *zip(*jobs, strict=True))))
    table = outcomes.group_by("Log", maintain_order=True).sum()
    total = table.sum().with_columns(Log=pl.lit("All"))
    for row in [table.columns, ["---"] * table.width, *table.rows(), total.row(0)]:
        print(f"| {' | '.join(map(str, row))} |")

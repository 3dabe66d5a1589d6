"""How often the verdict holds on generated problems.

uv run python benchmarks/calibration.py [PROBLEMS [FIRST_SEED]]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import polars as pl
from drawn_logs import GENERATORS

import basisforge


def outcome(name, command, seed):
    problem = GENERATORS[name](seed)
    options = {"gamma": problem.gamma, **problem.options}
    if command == "fit":
        result = basisforge.fit(problem.log, **options)
        policy, verdict = result.policy, result.verdict
    else:
        policy, verdict = problem.rule, basisforge.evaluate(problem.rule, problem.log, **options)
    truth = problem.gain(lambda rows: basisforge.predict(policy, rows)["recommended_action"])
    claim, word = verdict.gain, verdict.verdict
    # The distance from the interval's centre, in half-widths.
    miss = claim and abs(claim.low + claim.high - 2 * truth) / max(claim.high - claim.low, 1e-9)
    if claim and miss > 1:
        print(f"{name} {seed} ({problem.traits}), {command}: {claim} misses {truth:.3g}")
    right = truth > 0 if word == "better" else truth < 0
    return {
        "Generator": name,
        "Command": f"`{command}`",
        "Problems": 1,
        "Answered": claim is not None,
        "Interval holds": claim is not None and miss <= 1,
        "Gross misses": claim is not None and miss > 2,
        "Right claims": word != "cannot_tell" and right,
        "Wrong claims": word != "cannot_tell" and not right,
    }


if __name__ == "__main__":
    problems, first = map(int, [*sys.argv[1:], *("50", "0")[len(sys.argv) - 1 :]])
    seeds = range(first, first + problems)
    jobs = [(n, command, s) for n in GENERATORS for command in ("evaluate", "fit") for s in seeds]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        outcomes = pl.DataFrame(list(pool.map(outcome, *zip(*jobs, strict=True))))
    table = outcomes.group_by("Generator", "Command", maintain_order=True).sum()
    total = ["All", "", *table.sum().row(0)[2:]]
    for row in [table.columns, ["---"] * table.width, *table.rows(), total]:
        print(f"| {' | '.join(map(str, row))} |")

#!/usr/bin/env python3
"""Checks predictions for Flink against reruns, or measures what the agent costs."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent

# Each job's arguments, and its changes: the flag of `what-if`, the arguments that make that change,
# and whether it moves the backpressure to an operator that had none.
JOBS = {
    "enrich=4000 count=1500": [
        ("--speedup Enrich=2", "enrich=2000", False),
        ("--speedup Enrich=4", "enrich=1000", False),
        ("--speedup Count=3", "count=500", False),
    ],
    "keys=hot count=2000 enrich=500": [
        ("--spread Count", "keys=even", False),
        ("--speedup Count=2", "count=1000", False),
    ],
    "keys=moving count=2500": [
        ("--speedup Count=5", "count=500", False),
        ("--spread Count", "keys=even", False),
    ],
    "parse=2000 keys=moving count=1500": [("--speedup Parse=20", "parse=100", True)],
    "parse=2000 format=2400": [("--speedup Parse=10", "parse=200", True)],
    "enrich=4000 keys=hot count=1200": [("--speedup Enrich=8", "enrich=500", True)],
    "parse=2000 keys=moving count=1500 minicluster.number-of-taskmanagers=4"
    " taskmanager.numberOfTaskSlots=1": [("--speedup Parse=20", "parse=100", True)],
    "rate=600 enrich=1000": [("--speedup Enrich=2", "enrich=500", False)],
}


def run_orders(release: str, arguments: str, **settings: str) -> float:
    """Runs the example, and returns the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(ROOT / "flink/example"), release, "Orders", *arguments.split()]
    subprocess.run(command, env=os.environ | settings, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def predictions(release: str, tautline: str, repeats: int) -> None:
    def record(folder: str, arguments: str) -> float:
        flags = "-XX:TieredStopAtLevel=1"
        job = f"records=3000 {arguments}"
        run_orders(release, job, TAUTLINE=f"record:{folder}", JAVA_FLAGS=flags)
        return ask(["analyze", folder], "duration_ns")

    def ask(question: list[str], field: str) -> float:
        answer = subprocess.check_output([tautline, *question, "--format", "json"])
        return float(json.loads(answer)[field]) / 1e9

    print(
        "| Job | Change | Recorded | Predicted | Rerun | Error |\n|---|---|---|---|---|---|"
    )
    errors = []
    for job, changes in JOBS.items():
        with tempfile.TemporaryDirectory() as scratch:
            runs = [f"{scratch}/{repeat}" for repeat in range(repeats)]
            recorded = median(record(run, job) for run in runs)
            for index, (flag, change, uncovers) in enumerate(changes):
                questions = (["what-if", run, *flag.split()] for run in runs)
                predicted = median(
                    ask(question, "predicted_ns") for question in questions
                )
                rerun = median(
                    record(f"{run}-{index}", f"{job} {change}") for run in runs
                )
                errors.append(100 * abs(predicted - rerun) / recorded)
                note = ", new backpressure" if uncovers else ""
                times = " | ".join(
                    f"{time:.2f} s" for time in (recorded, predicted, rerun)
                )
                print(
                    f"| `{job}` | `{flag}`{note} | {times} | {errors[-1]:.1f} |",
                    flush=True,
                )
    print(f"\nError in points: median {median(errors):.1f}, worst {max(errors):.1f}")


def overhead(release: str, records: int, repeats: int) -> None:
    job = f"records={records} bytes=16"
    seconds: dict[str, list[float]] = {
        "No agent": [],
        "TAUTLINE unset": [],
        "Recording": [],
    }
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            settings = [
                {"AGENT": ""},
                {"TAUTLINE": ""},
                {"TAUTLINE": f"record:{folder}"},
            ]
            for times, setting in zip(seconds.values(), settings, strict=True):
                times.append(run_orders(release, job, **setting))
    print("| | CPU time | Range | Added |\n|---|---|---|---|")
    for name, times in seconds.items():
        added = median(times) / median(seconds["No agent"]) - 1
        spread = f"{min(times):.1f} to {max(times):.1f} s"
        print(f"| {name} | {median(times):.1f} s | {spread} | {added:+.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["predictions", "overhead"])
    parser.add_argument("--release", default="2.3.0")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs behind each figure"
    )
    parser.add_argument("--records", type=int, default=30_000_000, help="for overhead")
    parser.add_argument("--tautline", default=str(ROOT / "target/release/tautline"))
    options = parser.parse_args()
    subprocess.run([ROOT / "flink/example", options.release], check=True)
    if options.benchmark == "predictions":
        predictions(options.release, options.tautline, options.repeats)
    else:
        overhead(options.release, options.records, options.repeats)


if __name__ == "__main__":
    main()

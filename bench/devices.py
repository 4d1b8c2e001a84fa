"""Throughput on two devices beside one, and beside what the machine gives two processes."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

from contenders import Job, job_for
from latency import Bench
from models import choose, inputs_of
from report import figure, times

TARGET = 1.8


def throughput(bench: Bench, job: Job, runs: int, devices: int) -> float:
    result = bench.ours.bench(job, 3, runs * devices, "--devices", devices)
    return float(result["runs_per_second"])


def in_two_processes(bench: Bench, job: Job, runs: int) -> float:
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda _: throughput(bench, job, runs, 1), range(2)))


def time_devices(bench: Bench) -> None:
    report = bench.report
    report.section(
        "Devices",
        "Runs per second, with one thread on each device. Two processes of one device each show "
        f"what the machine allows. The target is {times(TARGET, 'g')} where it allows that.",
    )
    report.table("Model", "1 device", "2 devices", "Ratio", "2 processes", "Their ratio", "Target")
    for model in choose(bench.wanted):
        with job_for(model.path, inputs_of(model), 1) as job:
            runs = max(20, int(5 * bench.seconds * throughput(bench, job, 3, 1)))
            rounds = [
                (
                    throughput(bench, job, runs, 1),
                    throughput(bench, job, runs, 2),
                    in_two_processes(bench, job, runs),
                )
                for _ in range(bench.rounds)
            ]
        one, two, apart = map(median, zip(*rounds, strict=True))
        allowed = apart >= TARGET * one
        verdict = "met" if two >= TARGET * one else "**missed**" if allowed else "not possible"
        cells = [figure(one), figure(two), times(two / one), figure(apart), times(apart / one)]
        report.row(model.name, *cells, verdict)

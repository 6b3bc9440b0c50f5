#!/usr/bin/env python3
"""Plays the tasks in tasks/ with one agent against an OpenAI-compatible server, and prints what passed.

Every agent gets temperature 0 (but for attempts with a seed), replies of at most 700 tokens, and a git
repository under bubblewrap with no network. A task that reaches the time limit fails. Turn thinking off on the server.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
from contextlib import closing
from dataclasses import asdict
from http.client import HTTPException
from pathlib import Path

from task_bench.agents import AGENTS, Agent
from task_bench.catalog import CHOICES, TASKS, BrokenTask, Task, load_all
from task_bench.play import CannotMeasure, Result, play
from task_bench.relay import connect, server_path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("--url", required=True, help="the server, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--binary", help="the agent's program (default: from PATH)")
    parser.add_argument("--model", help="the model's id (default: the first that the server lists)")
    parser.add_argument("--context", type=int, default=16384, help="the window that peers are told (default: 16384)")
    parser.add_argument("--tasks", type=Path, default=TASKS, metavar="DIR")
    parser.add_argument("--set", choices=CHOICES["set"])
    parser.add_argument("--level", choices=CHOICES["level"])
    parser.add_argument("--only", metavar="A,B", help="the names of tasks")
    parser.add_argument("--time-limit", type=float, default=240, metavar="SECONDS", help="for a task (default: 240)")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep each task's requests, output and reply there")
    parser.add_argument("--json", action="store_true", help="print JSON, with progress on stderr")
    return parser.parse_args()


def choose_tasks(args: argparse.Namespace) -> list[Task]:
    tasks = load_all(args.tasks)
    if args.only:
        names = set(args.only.split(","))
        if unknown := names - {task.name for task in tasks}:
            raise CannotMeasure(f"no such task: {', '.join(sorted(unknown))}")
        tasks = [task for task in tasks if task.name in names]
    return [task for task in tasks if args.set in (None, task.set) and args.level in (None, task.level)]


def first_model(url: str) -> str:
    try:
        with closing(connect(url, timeout=30)) as connection:
            connection.request("GET", server_path(url, "/v1/models"))
            return json.load(connection.getresponse())["data"][0]["id"]
    except (OSError, HTTPException, ValueError, LookupError) as error:
        raise CannotMeasure(f"{url} lists no model: {error}") from error


def choose_agent(args: argparse.Namespace) -> Agent:
    agent_type, default_program = AGENTS[args.agent]
    wanted = args.binary or default_program
    program = shutil.which(wanted)
    if program is None:
        raise CannotMeasure(f"cannot find {wanted}; put it on PATH or name it with --binary")
    return agent_type(os.path.abspath(program), args.model or first_model(args.url), args.context)


def totals(results: list[Result]) -> dict[str, float]:
    return {
        "passed": sum(result.passed for result in results),
        "total": len(results),
        "median_seconds": round(statistics.median(result.seconds for result in results), 2),
    }


def describe(result: Result) -> str:
    verdict = "pass" if result.passed else "FAIL"
    note = ", timed out" if result.timed_out else ""
    return f"{verdict}  {result.name:<28} {result.seconds:6.1f} s, {result.requests} requests{note}"


def measure(args: argparse.Namespace) -> None:
    if shutil.which("bwrap") is None:
        raise CannotMeasure("install bubblewrap: commands that a model writes are not run without it")
    tasks = choose_tasks(args)
    agent = choose_agent(args)
    progress = sys.stderr if args.json else sys.stdout
    results = []
    skipped = []
    for task in tasks:
        if missing := task.missing_programs():
            skipped.append(task.name)
            print(f"skip  {task.name:<28} needs {', '.join(missing)}", file=progress, flush=True)
            continue
        results.append(play(task, agent, args.url, args.time_limit, args.logs))
        print(describe(results[-1]), file=progress, flush=True)
    if not results:
        raise CannotMeasure("no task was played")

    levels = {}
    for level in CHOICES["level"]:
        if of_level := [result for result in results if result.level == level]:
            levels[level] = totals(of_level)
    if args.json:
        details = {"levels": levels, "skipped": skipped, "tasks": [asdict(result) for result in results]}
        print(json.dumps({"agent": args.agent, "model": agent.model, **totals(results), **details}, indent=2))
        return
    for label, figures in {**levels, "all": totals(results)}.items():
        print(f"{label}: {figures['passed']} of {figures['total']} passed, median {figures['median_seconds']:.1f} s")


if __name__ == "__main__":
    try:
        measure(parse_arguments())
    except (BrokenTask, CannotMeasure) as error:
        sys.exit(f"error: {error}")

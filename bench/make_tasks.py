#!/usr/bin/env python3
"""Makes a folder of tasks for `do-something eval --tasks` and bench/tasks.py, from code that you have checked out."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from task_sets import broken_line, public
from task_sets.folder import BadSource, NewTask, write_all


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    sources = parser.add_subparsers(dest="source", required=True)
    for name, (_, repository) in public.SETS.items():
        sources.add_parser(name, help=f"the Python tasks in a checkout of {repository}")
    breaking = sources.add_parser("break", help="one broken line each, in any project whose tests pass")
    breaking.add_argument("--test", required=True, metavar="COMMAND", help="it is run many times, and is not confined")
    breaking.add_argument("--count", type=int, default=8, help="how many tasks to make (default: 8)")
    breaking.add_argument("--seed", type=int, default=0, help="another seed breaks other lines")
    for source in sources.choices.values():
        source.add_argument("checkout", type=Path)
        source.add_argument("tasks", type=Path, help="the folder to write the tasks in")
    return parser.parse_args()


def tasks_of(args: argparse.Namespace) -> Iterator[NewTask]:
    checkout = args.checkout.resolve()
    if not checkout.is_dir():
        raise BadSource(f"{checkout} is not a folder. Name the top folder of the checkout.")
    if args.source == "break":
        return broken_line.make_tasks(checkout, args.test, args.count, args.seed, args.tasks)
    read_set, _ = public.SETS[args.source]
    return read_set(checkout)


if __name__ == "__main__":
    arguments = parse_arguments()
    try:
        count = write_all(tasks_of(arguments), arguments.tasks)
    except BadSource as error:
        sys.exit(f"error: {error}")
    if count == 0:
        sys.exit("error: no task was made. For `break`, the command must print the names of the tests that fail.")
    print(f"Made {count} tasks in {arguments.tasks}")

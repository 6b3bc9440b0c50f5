"""The project that the agent works on: a small Python package with one bug and noisy tests."""

import subprocess
from pathlib import Path

PRICING = "shop/pricing.py"
PRICING_LINES = 400
FEES_BEFORE_BUG = 24
BUG = "    if quantity > BULK_MINIMUM:"
FIX = "    if quantity >= BULK_MINIMUM:"
CHANGELOG = "CHANGELOG.md"
CHANGELOG_ENTRY = "- Add handling fees for freight."
TEST_COMMAND = "python3 -m unittest -v"

GOODS = ("books", "tools", "paint", "glass", "seeds", "cable", "tiles", "paper")
SERVICES = ("packing", "storage", "freight", "customs")
FEES = [f"{goods}_{service}_fee" for goods in GOODS for service in SERVICES]

FEE_FUNCTION = '''\
def {name}(weight: int, express: bool = False) -> int:
    """Return the {words} in cents for a weight in kilograms."""
    if weight < 0:
        raise ValueError("weight must not be negative")
    cents = {base} + weight * {rate}
    if express:
        cents += cents // 4
    log.debug("{name} weight=%d express=%s cents=%d", weight, express, cents)
    return min(cents, FEE_CAP)


'''

HEADER = '''\
"""Prices, fees and discounts. All amounts are in cents."""

import logging

log = logging.getLogger(__name__)

BULK_MINIMUM = 100
BULK_PERCENT = 10
FEE_CAP = 50_000


'''

DISCOUNT = f'''\
def bulk_discount(quantity: int, unit_price: int) -> int:
    """Return the discount for an order of BULK_MINIMUM units or more."""
{BUG}
        return quantity * unit_price * BULK_PERCENT // 100
    return 0


'''

INVOICE = '''\
"""Invoice totals."""

from shop.pricing import bulk_discount


def total(quantity: int, unit_price: int) -> int:
    return quantity * unit_price - bulk_discount(quantity, unit_price)
'''

TESTS = """\
import logging
import unittest

from shop import invoice, pricing

logging.basicConfig(level=logging.DEBUG, format="%(levelname)s %(name)s: %(message)s")


class ShopTest(unittest.TestCase):
    def test_no_discount_below_minimum(self):
        self.assertEqual(pricing.bulk_discount(99, 250), 0)

    def test_total_at_minimum(self):
        self.assertEqual(invoice.total(100, 250), 22500)
"""

FEE_TEST = """
    def test_{name}(self):
        self.assertLess(pricing.{name}(3), pricing.{name}(3, express=True))
"""


def pricing_source() -> str:
    """Return the module with the bug. The list of fees at its end pads it to PRICING_LINES lines."""
    functions = []
    for number, name in enumerate(FEES):
        words = name.replace("_", " ")
        functions.append(FEE_FUNCTION.format(name=name, words=words, base=120 + 15 * number, rate=7 + number))
    functions.insert(FEES_BEFORE_BUG, DISCOUNT)
    start = HEADER + "".join(functions) + "FEES = (\n"
    lines_left = PRICING_LINES - start.count("\n") - 1
    listed_fees = "".join(f"    {name},\n" for name in FEES[:lines_left])
    return start + listed_fees + ")\n"


def bug_line() -> int:
    return pricing_source().splitlines().index(BUG) + 1


def create(root: Path, env: dict[str, str]) -> None:
    """Write the project as a git repository with one commit, which is the same every time."""
    files = {
        "README.md": f"# shop\n\nPrices and invoices. Test with `{TEST_COMMAND}`.\n",
        CHANGELOG: f"# Changelog\n\n## Unreleased\n\n{CHANGELOG_ENTRY}\n",
        "shop/__init__.py": "",
        "shop/invoice.py": INVOICE,
        PRICING: pricing_source(),
        "tests/__init__.py": "",
        "tests/test_shop.py": TESTS + "".join(FEE_TEST.format(name=name) for name in FEES),
    }
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    _commit_all(root, env)


def _commit_all(root: Path, env: dict[str, str]) -> None:
    git_env = dict(env)
    for role in ("AUTHOR", "COMMITTER"):
        git_env[f"GIT_{role}_NAME"] = "Shop"
        git_env[f"GIT_{role}_EMAIL"] = "shop@example.invalid"
        git_env[f"GIT_{role}_DATE"] = "2024-01-01T00:00:00Z"
    for args in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Add pricing"]):
        subprocess.run(["git", *args], cwd=root, env=git_env, check=True)


def run_shell(root: Path, env: dict[str, str], command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        shell=True,
        cwd=root,
        env=env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )

import json
from dataclasses import asdict

from shop.stores.branch import Branch


def dump_branch(branch):
    return json.dumps(asdict(branch))


def load_branch(text):
    return Branch(**json.loads(text))

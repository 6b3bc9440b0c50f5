import json
from dataclasses import asdict

from shop.fleet.van import Van


def dump_van(van):
    return json.dumps(asdict(van))


def load_van(text):
    return Van(**json.loads(text))

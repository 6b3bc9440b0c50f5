import json
from dataclasses import asdict

from shop.stores.till import Till


def dump_till(till):
    return json.dumps(asdict(till))


def load_till(text):
    return Till(**json.loads(text))

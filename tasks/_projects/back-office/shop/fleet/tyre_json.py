import json
from dataclasses import asdict

from shop.fleet.tyre import Tyre


def dump_tyre(tyre):
    return json.dumps(asdict(tyre))


def load_tyre(text):
    return Tyre(**json.loads(text))

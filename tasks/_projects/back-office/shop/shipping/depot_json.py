import json
from dataclasses import asdict

from shop.shipping.depot import Depot


def dump_depot(depot):
    return json.dumps(asdict(depot))


def load_depot(text):
    return Depot(**json.loads(text))

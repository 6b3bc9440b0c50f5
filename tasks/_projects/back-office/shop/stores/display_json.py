import json
from dataclasses import asdict

from shop.stores.display import Display


def dump_display(display):
    return json.dumps(asdict(display))


def load_display(text):
    return Display(**json.loads(text))

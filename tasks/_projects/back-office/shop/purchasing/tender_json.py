import json
from dataclasses import asdict

from shop.purchasing.tender import Tender


def dump_tender(tender):
    return json.dumps(asdict(tender))


def load_tender(text):
    return Tender(**json.loads(text))

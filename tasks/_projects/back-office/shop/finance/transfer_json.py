import json
from dataclasses import asdict

from shop.finance.transfer import Transfer


def dump_transfer(transfer):
    return json.dumps(asdict(transfer))


def load_transfer(text):
    return Transfer(**json.loads(text))

import json
from dataclasses import asdict

from shop.billing.refund import Refund


def dump_refund(refund):
    return json.dumps(asdict(refund))


def load_refund(text):
    return Refund(**json.loads(text))

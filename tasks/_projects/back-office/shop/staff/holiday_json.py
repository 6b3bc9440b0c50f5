import json
from dataclasses import asdict

from shop.staff.holiday import Holiday


def dump_holiday(holiday):
    return json.dumps(asdict(holiday))


def load_holiday(text):
    return Holiday(**json.loads(text))

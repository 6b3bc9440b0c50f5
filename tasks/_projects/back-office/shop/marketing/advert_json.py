import json
from dataclasses import asdict

from shop.marketing.advert import Advert


def dump_advert(advert):
    return json.dumps(asdict(advert))


def load_advert(text):
    return Advert(**json.loads(text))

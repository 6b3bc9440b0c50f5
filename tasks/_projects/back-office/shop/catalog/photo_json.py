import json
from dataclasses import asdict

from shop.catalog.photo import Photo


def dump_photo(photo):
    return json.dumps(asdict(photo))


def load_photo(text):
    return Photo(**json.loads(text))

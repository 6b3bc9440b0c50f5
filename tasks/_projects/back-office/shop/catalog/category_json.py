import json
from dataclasses import asdict

from shop.catalog.category import Category


def dump_category(category):
    return json.dumps(asdict(category))


def load_category(text):
    return Category(**json.loads(text))

import json
from dataclasses import asdict

from shop.platform.incident import Incident


def dump_incident(incident):
    return json.dumps(asdict(incident))


def load_incident(text):
    return Incident(**json.loads(text))

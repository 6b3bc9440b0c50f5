import json
from dataclasses import asdict

from shop.accounts.consent import Consent


def dump_consent(consent):
    return json.dumps(asdict(consent))


def load_consent(text):
    return Consent(**json.loads(text))

import json
from dataclasses import asdict

from shop.accounts.team import Team


def dump_team(team):
    return json.dumps(asdict(team))


def load_team(text):
    return Team(**json.loads(text))

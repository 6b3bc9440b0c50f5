from dataclasses import dataclass


@dataclass
class Migration:
    id: int
    name: str
    owner: str
    flagged: bool = False

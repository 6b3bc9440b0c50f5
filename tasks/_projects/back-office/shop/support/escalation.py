from dataclasses import dataclass


@dataclass
class Escalation:
    id: int
    name: str
    region: str
    closed: bool = False

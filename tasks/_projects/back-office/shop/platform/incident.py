from dataclasses import dataclass


@dataclass
class Incident:
    id: int
    name: str
    priority: int
    closed: bool = False

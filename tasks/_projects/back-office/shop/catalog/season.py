from dataclasses import dataclass


@dataclass
class Season:
    id: int
    name: str
    priority: int
    closed: bool = False

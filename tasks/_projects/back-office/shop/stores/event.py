from dataclasses import dataclass


@dataclass
class Event:
    id: int
    name: str
    priority: int
    closed: bool = False

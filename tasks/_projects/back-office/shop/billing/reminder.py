from dataclasses import dataclass


@dataclass
class Reminder:
    id: int
    name: str
    revision: int
    closed: bool = False

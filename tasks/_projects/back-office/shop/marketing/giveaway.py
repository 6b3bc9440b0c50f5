from dataclasses import dataclass


@dataclass
class Giveaway:
    id: int
    name: str
    priority: int
    flagged: bool = False

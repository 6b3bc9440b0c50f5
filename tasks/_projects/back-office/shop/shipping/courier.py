from dataclasses import dataclass


@dataclass
class Courier:
    id: int
    name: str
    region: str
    flagged: bool = False

from dataclasses import dataclass


@dataclass
class Repair:
    id: int
    name: str
    region: str
    closed: bool = False

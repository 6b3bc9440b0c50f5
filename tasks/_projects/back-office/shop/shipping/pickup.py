from dataclasses import dataclass


@dataclass
class Pickup:
    id: int
    name: str
    region: str
    closed: bool = False

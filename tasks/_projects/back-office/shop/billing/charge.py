from dataclasses import dataclass


@dataclass
class Charge:
    id: int
    name: str
    revision: int
    closed: bool = False

from dataclasses import dataclass


@dataclass
class Newsletter:
    id: int
    name: str
    reference: str
    closed: bool = False

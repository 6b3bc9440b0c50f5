from dataclasses import dataclass


@dataclass
class Journal:
    id: int
    name: str
    reference: str
    closed: bool = False

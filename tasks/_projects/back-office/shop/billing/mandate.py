from dataclasses import dataclass


@dataclass
class Mandate:
    id: int
    name: str
    revision: int
    approved: bool = False

from dataclasses import dataclass


@dataclass
class Bin:
    id: int
    name: str
    revision: int
    closed: bool = False

from dataclasses import dataclass


@dataclass
class Tyre:
    id: int
    name: str
    revision: int
    closed: bool = False

from dataclasses import dataclass


@dataclass
class Depot:
    id: int
    name: str
    region: str
    archived: bool = False

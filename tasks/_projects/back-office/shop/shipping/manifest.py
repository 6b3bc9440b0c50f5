from dataclasses import dataclass


@dataclass
class Manifest:
    id: int
    name: str
    region: str
    approved: bool = False

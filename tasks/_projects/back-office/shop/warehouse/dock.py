from dataclasses import dataclass


@dataclass
class Dock:
    id: int
    name: str
    region: str
    approved: bool = False

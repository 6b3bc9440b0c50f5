from dataclasses import dataclass


@dataclass
class Training:
    id: int
    name: str
    region: str
    approved: bool = False

from dataclasses import dataclass


@dataclass
class Inspection:
    id: int
    name: str
    priority: int
    approved: bool = False

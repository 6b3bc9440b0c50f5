from dataclasses import dataclass


@dataclass
class Tender:
    id: int
    name: str
    priority: int
    approved: bool = False

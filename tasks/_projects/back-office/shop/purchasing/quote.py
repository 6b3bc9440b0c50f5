from dataclasses import dataclass


@dataclass
class Quote:
    id: int
    name: str
    owner: str
    approved: bool = False

from dataclasses import dataclass


@dataclass
class Driver:
    id: int
    name: str
    reference: str
    approved: bool = False

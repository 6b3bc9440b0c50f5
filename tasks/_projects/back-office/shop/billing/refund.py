from dataclasses import dataclass


@dataclass
class Refund:
    id: int
    name: str
    revision: int
    approved: bool = False

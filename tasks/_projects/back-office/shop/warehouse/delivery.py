from dataclasses import dataclass


@dataclass
class Delivery:
    id: int
    name: str
    reference: str
    flagged: bool = False

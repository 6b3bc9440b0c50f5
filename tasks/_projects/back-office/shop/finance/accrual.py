from dataclasses import dataclass


@dataclass
class Accrual:
    id: int
    name: str
    reference: str
    closed: bool = False

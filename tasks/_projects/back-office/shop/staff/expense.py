from dataclasses import dataclass


@dataclass
class Expense:
    id: int
    name: str
    reference: str
    flagged: bool = False

from dataclasses import dataclass


@dataclass
class Loan:
    id: int
    name: str
    region: str
    flagged: bool = False

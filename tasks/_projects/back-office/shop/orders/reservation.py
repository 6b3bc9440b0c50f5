from dataclasses import dataclass


@dataclass
class Reservation:
    id: int
    name: str
    revision: int
    flagged: bool = False

from dataclasses import dataclass


@dataclass
class Carrier:
    id: int
    name: str
    revision: int
    flagged: bool = False

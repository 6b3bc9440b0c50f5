from dataclasses import dataclass


@dataclass
class Rebate:
    id: int
    name: str
    region: str
    closed: bool = False

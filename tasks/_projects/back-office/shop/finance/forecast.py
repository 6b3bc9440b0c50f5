from dataclasses import dataclass


@dataclass
class Forecast:
    id: int
    name: str
    reference: str
    approved: bool = False

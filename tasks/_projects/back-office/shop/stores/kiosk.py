from dataclasses import dataclass


@dataclass
class Kiosk:
    id: int
    name: str
    revision: int
    approved: bool = False

from dataclasses import dataclass


@dataclass
class Callback:
    id: int
    name: str
    revision: int
    approved: bool = False

from dataclasses import dataclass


@dataclass
class Invoice:
    id: int
    name: str
    revision: int
    approved: bool = False

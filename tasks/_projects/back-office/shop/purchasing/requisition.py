from dataclasses import dataclass


@dataclass
class Requisition:
    id: int
    name: str
    revision: int
    archived: bool = False

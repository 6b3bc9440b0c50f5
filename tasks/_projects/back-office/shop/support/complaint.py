from dataclasses import dataclass


@dataclass
class Complaint:
    id: int
    name: str
    priority: int
    archived: bool = False

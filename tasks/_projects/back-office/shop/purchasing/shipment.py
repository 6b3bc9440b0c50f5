from dataclasses import dataclass


@dataclass
class Shipment:
    id: int
    name: str
    priority: int
    archived: bool = False

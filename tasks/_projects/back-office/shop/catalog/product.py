from dataclasses import dataclass


@dataclass
class Product:
    id: int
    name: str
    region: str
    approved: bool = False

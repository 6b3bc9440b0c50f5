from dataclasses import dataclass


@dataclass
class Budget:
    id: int
    name: str
    priority: int
    approved: bool = False

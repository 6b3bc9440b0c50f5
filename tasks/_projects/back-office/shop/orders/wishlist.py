from dataclasses import dataclass


@dataclass
class Wishlist:
    id: int
    name: str
    priority: int
    approved: bool = False

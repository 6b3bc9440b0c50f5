from dataclasses import dataclass


@dataclass
class Payslip:
    id: int
    name: str
    region: str
    approved: bool = False

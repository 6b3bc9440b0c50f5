import unittest
from datetime import date

from hostel.billing import deposit, total


class BillingTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total("dorm", date(2024, 6, 1), date(2024, 6, 3)), 36)

    def test_deposit(self):
        self.assertEqual(deposit(200), 50)

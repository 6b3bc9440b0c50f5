import unittest
from datetime import date

from library.fines import fine_cents


class FinesTest(unittest.TestCase):
    def test_three_days_late(self):
        self.assertEqual(fine_cents(date(2024, 3, 1), date(2024, 3, 4)), 60)

import unittest
from datetime import date

from hostel.stays import nights


class StaysTest(unittest.TestCase):
    def test_nights(self):
        self.assertEqual(nights(date(2024, 6, 1), date(2024, 6, 3)), 2)

import unittest
from datetime import date

from library.loans import due_date, may_borrow


class LoansTest(unittest.TestCase):
    def test_due_date(self):
        self.assertEqual(due_date(date(2024, 3, 1), "adult"), date(2024, 3, 22))

    def test_limit(self):
        self.assertTrue(may_borrow(4))
        self.assertFalse(may_borrow(5))

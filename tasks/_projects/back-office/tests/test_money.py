import unittest

from shop.shipping.costs import shipping_cost
from shop.staff.wages import weekly_pay


class MoneyTest(unittest.TestCase):
    def test_small_order(self):
        self.assertEqual(shipping_cost(1200), 495)

    def test_short_week(self):
        self.assertEqual(weekly_pay(30, 10), 300)

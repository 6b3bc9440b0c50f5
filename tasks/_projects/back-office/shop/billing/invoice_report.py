from collections import Counter


def count_invoices_by_revision(invoices):
    return Counter(item.revision for item in invoices)

def supplier_heading(supplier):
    return f"Supplier {supplier.id}: {supplier.name}"


def suppliers_by_priority(suppliers):
    return sorted(suppliers, key=lambda item: item.priority)

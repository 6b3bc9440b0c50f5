def preorder_heading(preorder):
    return f"Preorder {preorder.id}: {preorder.name}"


def preorders_by_region(preorders):
    return sorted(preorders, key=lambda item: item.region)

def find_product(products, product_id):
    return next((item for item in products if item.id == product_id), None)


def approved_products(products):
    return [item for item in products if item.approved]

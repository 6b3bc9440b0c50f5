def find_voucher(vouchers, voucher_id):
    return next((item for item in vouchers if item.id == voucher_id), None)


def approved_vouchers(vouchers):
    return [item for item in vouchers if item.approved]

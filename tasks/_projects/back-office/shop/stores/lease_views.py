def lease_heading(lease):
    return f"Lease {lease.id}: {lease.name}"


def leases_by_region(leases):
    return sorted(leases, key=lambda item: item.region)

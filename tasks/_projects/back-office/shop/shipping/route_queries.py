def find_route(routes, route_id):
    return next((item for item in routes if item.id == route_id), None)


def approved_routes(routes):
    return [item for item in routes if item.approved]

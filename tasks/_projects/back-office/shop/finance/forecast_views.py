def forecast_heading(forecast):
    return f"Forecast {forecast.id}: {forecast.name}"


def forecasts_by_reference(forecasts):
    return sorted(forecasts, key=lambda item: item.reference)

#pragma once

/* Converts a raw reading to degrees Celsius. */
int to_celsius(int raw);

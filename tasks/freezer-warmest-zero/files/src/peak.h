#pragma once

/* The warmest of the samples. There is at least one. */
int warmest(const int *samples, int count);

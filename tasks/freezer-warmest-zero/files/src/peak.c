#include "peak.h"

int warmest(const int *samples, int count)
{
    int best = 0;
    for (int i = 0; i < count; i++) {
        if (samples[i] > best)
            best = samples[i];
    }
    return best;
}

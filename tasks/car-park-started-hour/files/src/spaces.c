#include "spaces.h"

int free_spaces(const int *taken, int count)
{
    int spaces = 0;
    for (int i = 0; i < count; i++) {
        if (!taken[i])
            spaces++;
    }
    return spaces;
}

#include "hours.h"

int billed_hours(int minutes)
{
    return minutes / 60;
}

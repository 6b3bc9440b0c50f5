#include "sensor.h"

int to_celsius(int raw)
{
    return raw / 4 - 50;
}

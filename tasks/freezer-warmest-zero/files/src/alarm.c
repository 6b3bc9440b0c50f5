#include "alarm.h"

int should_alarm(int celsius)
{
    return celsius > -15;
}

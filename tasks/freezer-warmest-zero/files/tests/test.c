#include <assert.h>
#include <stdio.h>

#include "peak.h"
#include "alarm.h"
#include "sensor.h"

int main(void)
{
    int samples[] = {3, 9, 4};
    assert(warmest(samples, 3) == 9);
    assert(should_alarm(-10));
    assert(to_celsius(120) == -20);
    puts("ok");
    return 0;
}

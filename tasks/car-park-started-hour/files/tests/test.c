#include <assert.h>
#include <stdio.h>

#include "hours.h"
#include "spaces.h"
#include "change.h"

int main(void)
{
    int taken[] = {1, 0, 0};
    assert(billed_hours(120) == 2);
    assert(free_spaces(taken, 3) == 2);
    assert(change_due(500, 350) == 150);
    puts("ok");
    return 0;
}

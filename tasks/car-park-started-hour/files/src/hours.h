#pragma once

/* The hours to charge for a stay. */
int billed_hours(int minutes);

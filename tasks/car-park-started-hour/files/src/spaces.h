#pragma once

/* How many spaces are not taken. */
int free_spaces(const int *taken, int count);

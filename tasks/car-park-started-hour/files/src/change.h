#pragma once

/* The cents to give back. */
int change_due(int paid, int price);

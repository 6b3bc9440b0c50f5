#include "change.h"

int change_due(int paid, int price)
{
    return paid > price ? paid - price : 0;
}

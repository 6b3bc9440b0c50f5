#pragma once

/* Whether the temperature is too high for frozen food. */
int should_alarm(int celsius);

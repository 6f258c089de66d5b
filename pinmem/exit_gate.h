/* Keeps every thread out of the GPU's driver while the process exits. The driver takes itself down
 * in an exit handler, while our threads run on, and need not survive a call after that. */
#ifndef STOKER_PINMEM_EXIT_GATE_H
#define STOKER_PINMEM_EXIT_GATE_H

#include <stdbool.h>

/* Call it once the driver has started. Exit handlers run last to first, so the gate then closes
 * before the driver goes, and waits a little for the calls that are under way. */
void exit_gate_arm(void);

/* Around each call of the driver. After false, make no call and do not leave. */
bool exit_gate_enter(void);
void exit_gate_leave(void);

bool exit_gate_is_closed(void);

#endif

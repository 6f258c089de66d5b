/* TLS libraries have locks that a forked child would inherit as taken. So a thread that uses the
 * network stays inside this gate, except while it sleeps, and a fork waits until none is. */
#ifndef STOKER_STORAGE_HTTP_FORK_GATE_H
#define STOKER_STORAGE_HTTP_FORK_GATE_H

/* A thread may fork while it is inside. */
void network_gate_enter(void);
void network_gate_leave(void);

#endif

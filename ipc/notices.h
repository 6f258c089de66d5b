/* Numbers that the processes of one machine post for each other, on any folder that they can read.
 *
 * A notice is a read lock on one byte of the folder, whose offset holds a topic and the number. So
 * it needs no file and no right to write, and the kernel takes it down when its poster dies. Anyone
 * who can read the folder can post one, so a notice is only a hint. */
#ifndef STOKER_IPC_NOTICES_H
#define STOKER_IPC_NOTICES_H

#include <stdbool.h>
#include <stdint.h>

enum { NOTICE_BITS = 42 };

/* `board` is a descriptor of the folder, and `topic` is a hash. A few topics may coincide. */
bool notice_post(int board, uint64_t topic, int64_t number);

/* The least number from `least` on that was posted through another descriptor, or -1. */
int64_t notice_next(int board, uint64_t topic, int64_t least);

/* Waits until nobody else has the turn on this topic, and takes it. A stopped process must not hold
 * up the others, so after a second it is taken anyway. False if the board takes no notices. */
bool notice_take_turn(int board, uint64_t topic);
void notice_end_turn(int board, uint64_t topic);

/* Closing the board does the same, but only once every fork has closed it too. */
void notices_withdraw(int board);

#endif

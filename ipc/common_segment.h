/* A segment that unrelated processes of one user find by its label. It has no name in any file
 * system, so it ends with its last user, however that ends.
 *
 * Each user keeps a descriptor open, and posts its pid and that descriptor as a notice. A newcomer
 * opens it through /proc, which the kernel allows only to the same user. That asks nothing of the
 * poster, which may be busy or stopped. */
#ifndef STOKER_IPC_COMMON_SEGMENT_H
#define STOKER_IPC_COMMON_SEGMENT_H

#include "ipc/segment.h"

/* NULL if there is none. Sets `*was_barred` on meeting an offer that is out of reach, as one from
 * another container is. */
segment *common_segment_find(int board, const char *label, bool *was_barred);

/* Lets others find one that was found, or was created with this label. Its `fd` must stay open. */
bool common_segment_offer(const segment *s, int board, const char *label);

/* Call it after withdrawing the notices. If it returns true there is no other user, and there will
 * be none, so the pages may be dropped. */
bool common_segment_leave(const segment *s);

#endif

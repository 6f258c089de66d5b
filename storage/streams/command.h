/* Running a program, with no shell, and reading what it writes.
 *
 * The program is the child of a small keeper process. The keeper learns how it ended even where the
 * host ignores SIGCHLD or reaps every child, and kills its whole process group when the command is
 * closed or the process that started it dies. */
#ifndef STOKER_STORAGE_STREAMS_COMMAND_H
#define STOKER_STORAGE_STREAMS_COMMAND_H

#include <sys/types.h>

#include "stoker.h"

enum { COMMAND_MAX_WORDS = 256 };

/* The keeper's one message. */
typedef struct command_outcome {
    int start_errno; /* or 0 if it ran */
    int signal;      /* or 0 if it exited */
    int status;
} command_outcome;

typedef struct command {
    pid_t keeper; /* 0 when none is running, and then the rest means nothing */
    int output, errors, control;
    bool ended;
    command_outcome outcome;
    char last_errors[400];
    size_t last_errors_size;
} command;

/* Runs `words`, which end with a NULL, in `directory` unless that is NULL. The program gets default
 * signal dispositions, an empty mask, no input and no descriptor of ours. */
stoker_status command_start(command *c, char *const *words, const char *directory,
                            stoker_error *err);

/* Waits for some output. `*got` is 0 only once the program has ended with status 0; any other end
 * is an error with the last of its stderr. So is `cancel_fd`, unless -1, becoming readable. */
stoker_status command_read(command *c, void *data, size_t size, int cancel_fd, size_t *got,
                           stoker_error *err);

void command_close(command *c);

/* The keeper's life, in a child just forked with all signals blocked. */
_Noreturn void command_keep(const command *child_ends, pid_t parent, char *const *words,
                            const char *directory);

#endif

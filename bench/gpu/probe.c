/* Runs one check of the GPU kit, and prints its lines of the table. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench/gpu/kit.h"

static const struct {
    const char *name;
    void (*run)(int variant);
    int variant;
} checks[] = {{"registration", check_registration},
              {"pin-auto", check_mode, MODE_AUTO},
              {"pin-staging", check_mode, MODE_STAGING},
              {"pin-off", check_mode, MODE_OFF},
              {"host-batches", check_host_batches},
              {"late-side-stream", check_late_read, LATE_SIDE_STREAM},
              {"late-default-stream", check_late_read, LATE_DEFAULT_STREAM},
              {"late-dlpack", check_late_read, LATE_DLPACK},
              {"late-pinned", check_late_read, LATE_PINNED},
              {"late-other-gpu", check_other_gpu},
              {"late-control", check_late_read, LATE_CONTROL},
              {"capture", check_capture},
              {"exit", check_exit},
              {"rate", measure_rate, RATE_DEFAULT},
              {"rate-idle-workers", measure_rate, RATE_IDLE_WORKERS},
              {"rate-prefetch-3", measure_rate, RATE_SHALLOW},
              {"rate-prefetch-16", measure_rate, RATE_DEEP},
              {"rate-staging", measure_rate, RATE_STAGING},
              {"rate-pageable", measure_rate, RATE_PAGEABLE},
              {"waiting", measure_waiting}};

enum { CHECK_COUNT = sizeof checks / sizeof checks[0], MAX_FRAMES = 64 };

static void show_stack(int signal_number)
{
    void *frames[MAX_FRAMES];
    /* NOLINTBEGIN(bugprone-signal-handler): the process is lost, and this is its only trace */
    backtrace_symbols_fd(frames, backtrace(frames, MAX_FRAMES), STDERR_FILENO);
    /* NOLINTEND(bugprone-signal-handler) */
    raise(signal_number);
}

static void show_stack_on_crash(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE};
    void *frame;
    backtrace(&frame, 1); /* its first call loads a library, which a handler must not do */
    for (size_t i = 0; i < sizeof fatal / sizeof fatal[0]; i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = show_stack, .sa_flags = SA_RESETHAND},
                  NULL);
}

int main(int argc, char **argv)
{
    bool brief = argc == 3 && strcmp(argv[1], "--brief") == 0;
    const char *name = argc == 2 + brief ? argv[argc - 1] : "";
    if (brief)
        scale = (kit_scale){.row_bytes = 16384, .batch_size = 16, .table_rows = 64, .seconds = 0.1};
    bool listing = strcmp(name, "--list") == 0;
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        if (listing) {
            puts(checks[i].name);
        } else if (strcmp(name, checks[i].name) == 0) {
            show_stack_on_crash();
            start_gpu(0);
            checks[i].run(checks[i].variant);
            return 0;
        }
    }
    if (!listing)
        fprintf(stderr, "usage: gpu-probe [--brief] CHECK, or gpu-probe --list\n");
    return listing ? 0 : 2;
}

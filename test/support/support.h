/* What every test program shares. Each defines `add_tests`; main is in support.c. */
#ifndef STOKER_TEST_SUPPORT_H
#define STOKER_TEST_SUPPORT_H

#include <check.h>

#include "base/config/value.h"
#include "base/error.h"

/* Every test runs in a process and an empty working directory of its own. It fails if it leaves a
 * descriptor, a shared mapping of ours, a thread or a child behind. */
void add_tests(TCase *tests);

/* For the two macros below, and for any call that needs an error. */
extern stoker_error err;

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        stoker_status status_ = (call);                                                            \
        if (status_ != STOKER_OK)                                                                  \
            test_abort(__FILE__, __LINE__, "%s gave %d: %s", #call, status_, err.message);         \
    } while (0)

/* `call` must give `status`, with a message that contains `text`. */
#define assert_fails(call, status, text) check_failure(__FILE__, __LINE__, call, status, text)

/* For inner loops: unlike ck_assert, it costs nothing when it holds. */
#define require(condition)                                                                         \
    ((condition) ? (void)0 : test_abort(__FILE__, __LINE__, "not true: %s", #condition))

_Noreturn void test_abort(const char *file, int line, const char *format, ...) STOKER_PRINTF(3, 4);
void check_failure(const char *file, int line, stoker_status got, stoker_status wanted,
                   const char *text);

/* For a loop of like cases: all of them, or a quarter if FEWER_CASES is set, as under sanitizers.
 */
int cases_of(int count);

/* The result lasts for the next 15 calls. */
const char *text(const char *format, ...) STOKER_PRINTF(1, 2);

/* Each makes the folders on the way. */
void write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *content);

/* A tree as if read from "test.yaml" in the working directory. The caller frees it. */
value *parse_yaml(const char *yaml);

/* Paths inside the build folder, and inside the folder of real data. Register the tests that need
 * real data only if there is some. */
const char *build_path(const char *relative);
bool have_real_data(void);
const char *real_data(const char *relative);

/* What this process holds now. */
typedef struct resources {
    int descriptors, mappings, threads;
    int children; /* 1 if there are any, zombies included */
} resources;

resources count_resources(void);
/* Allows a few seconds for what ends on its own. */
void assert_resources(resources expected);

#endif

#include "test/support/support.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/config/yaml_reader.h"
#include "base/system/clock.h"

enum { DEADLINE_SECONDS = 120 };

stoker_error err;

static char scratch_root[] = "/tmp/stoker-test-XXXXXX";
static resources before_test;

void test_abort(const char *file, int line, const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    ck_abort_msg("%s:%d: %s", file, line, message);
    abort();
}

void check_failure(const char *file, int line, stoker_status got, stoker_status wanted,
                   const char *text)
{
    if (got != wanted || !strstr(err.message, text))
        test_abort(file, line, "expected %d with \"%s\", got %d with \"%s\"", wanted, text, got,
                   got == STOKER_OK ? "" : err.message);
}

int cases_of(int count)
{
    return getenv("FEWER_CASES") ? (count + 3) / 4 : count;
}

const char *text(const char *format, ...)
{
    static char texts[16][2 * PATH_MAX];
    static unsigned next;
    char *out = texts[next++ % 16];
    va_list args;
    va_start(args, format);
    vsnprintf(out, sizeof texts[0], format, args);
    va_end(args);
    return out;
}

void write_file(const char *path, const void *data, size_t size)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
    FILE *file = fopen(path, "wb");
    require(file);
    require(size == 0 || fwrite(data, 1, size, file) == size);
    require(fclose(file) == 0);
}

void write_text(const char *path, const char *content)
{
    write_file(path, content, strlen(content));
}

value *parse_yaml(const char *yaml)
{
    char directory[PATH_MAX];
    require(getcwd(directory, sizeof directory));
    value *root;
    assert_ok(
        yaml_read(yaml, strlen(yaml), (value_origin){"test.yaml", 1, directory}, &root, &err));
    return root;
}

const char *build_path(const char *relative)
{
    return text("%s/%s", TEST_BUILD_DIR, relative);
}

const char *real_data(const char *relative)
{
    const char *folder = getenv("STOKER_TEST_DATA");
    return text("%s/%s", folder ? folder : TEST_DATA_DIR, relative);
}

bool have_real_data(void)
{
    return access(real_data("photos"), R_OK) == 0;
}

static int count_entries(const char *folder, bool (*counts)(const char *name))
{
    DIR *dir = opendir(folder);
    require(dir);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(dir));)
        count += entry->d_name[0] != '.' && (!counts || counts(entry->d_name));
    closedir(dir);
    return count;
}

static int count_lines(const char *path, const char *needle)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    int count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);)
        count += strstr(line, needle) != NULL;
    fclose(file);
    return count;
}

static bool has_children(void)
{
    siginfo_t unused;
    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* By name, since a sanitizer or a driver may start threads of its own. */
static bool is_our_thread(const char *id)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", id);
    return count_lines(path, "stoker-") > 0;
}

resources count_resources(void)
{
    return (resources){.descriptors = count_entries("/proc/self/fd", NULL),
                       .mappings = count_lines("/proc/self/maps", "memfd:stoker-"),
                       .threads = count_entries("/proc/self/task", is_our_thread),
                       .children = has_children()};
}

void assert_resources(resources expected)
{
    int64_t deadline = clock_now() + 10 * SECOND;
    resources now = count_resources();
    while (memcmp(&now, &expected, sizeof now) != 0 && clock_now() < deadline) {
        poll_for(NULL, 0, 5 * MILLISECOND);
        now = count_resources();
    }
    ck_assert_int_eq(now.descriptors, expected.descriptors);
    ck_assert_int_eq(now.mappings, expected.mappings);
    ck_assert_int_eq(now.threads, expected.threads);
    ck_assert_int_eq(now.children, expected.children);
}

static void before_each(void)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/XXXXXX", scratch_root);
    require(mkdtemp(folder) && chdir(folder) == 0);
    setenv("XDG_CACHE_HOME", text("%s/.cache", folder), 1);
    before_test = count_resources();
}

static void after_each(void)
{
    assert_resources(before_test);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

int main(void)
{
    if (!mkdtemp(scratch_root)) {
        perror(scratch_root);
        return 1;
    }
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, DEADLINE_SECONDS);
    tcase_add_checked_fixture(tests, before_each, after_each);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed > 0;
}

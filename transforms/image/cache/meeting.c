#include "transforms/image/cache/meeting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/system/private_folder.h"
#include "ipc/common_segment.h"
#include "ipc/notices.h"
#include "transforms/image/cache/build.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* Some network file systems show a folder's locks to every machine. */
static uint64_t hash_machine(void)
{
    char id[40] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    (void)!read(fd, id, sizeof id - 1);
    fd_close(&fd);
    return hash_text(id, geteuid());
}

/* The user's folder is the better board, since only that user can post there, and containers that
 * mount it see each other. Without one, they meet at the root, under cache_dir's name. */
bool meeting_begin(meeting *m, const char *cache_dir, bool uses_disk)
{
    *m = (meeting){-1, hash_machine()};
    struct stat s;
    if (uses_disk && (m->board = private_folder_open(cache_dir, "images", m->folder)) < 0)
        m->folder_errno = errno;
    if (m->board >= 0 && fstat(m->board, &s) == 0) {
        m->topic = derive_seed(m->topic, s.st_ino);
    } else if (m->board < 0) {
        m->folder[0] = '\0';
        m->topic = hash_text(cache_dir, m->topic + uses_disk);
        m->board = fd_above_stdio(open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (m->board >= 0 && !notice_take_turn(m->board, m->topic))
        fd_close(&m->board);
    return m->board >= 0;
}

void meeting_end_turn(const meeting *m)
{
    notice_end_turn(m->board, m->topic);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool is_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload");
}

/* Untouched pages cost nothing, so there is room for any budget that a later loader may bring. But
 * `ulimit` counts them and Valgrind walks them, so under those only equal budgets share. */
static int64_t choose_capacity(int64_t budget)
{
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_FSIZE) || is_under_valgrind())
        return budget;
    int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), capacity = MIB;
    while (capacity < memory)
        capacity *= 2;
    return max_i64(capacity, budget);
}

store_name meeting_name_store(const meeting *m, const char *key, int64_t budget)
{
    store_name name = {.capacity = choose_capacity(budget)};
    snprintf(name.label, sizeof name.label, "%s-%016" PRIx64, key,
             derive_seed(m->topic ^ image_caches_build(), (uint64_t)name.capacity));
    return name;
}

segment *meeting_find(meeting *m, const store_name *name)
{
    bool was_barred = false;
    segment *found = common_segment_find(m->board, name->label, &was_barred);
    m->was_barred = m->was_barred || (was_barred && !found);
    return found;
}

/* Each also posts which store it has for this option, so that one with another can be told. */
bool meeting_offer(meeting *m, const char *key, const store_name *name, const segment *memory)
{
    uint64_t topic = hash_text(key, m->topic);
    int64_t ours = (int64_t)(hash_text(name->label, 0) >> (64 - NOTICE_BITS));
    int64_t least = notice_next(m->board, topic, 0);
    if ((least >= 0 && least != ours) || notice_next(m->board, topic, ours + 1) >= 0)
        m->met_stranger = true;
    return notice_post(m->board, topic, ours) &&
           common_segment_offer(memory, m->board, name->label);
}

void meeting_leave(meeting *m, bool withdraws)
{
    if (m->board >= 0 && withdraws)
        notices_withdraw(m->board);
    fd_close(&m->board);
}

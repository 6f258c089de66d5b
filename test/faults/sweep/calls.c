#include "test/faults/sweep/calls.h"

#include <errno.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"

enum { PLACE_FRAMES = 10 }; /* of which the first few are this library's */

plan *the_plan;
atomic_long live_allocations;

static struct {
    uintptr_t start, size;
} code[512];
static int code_count, generation;

/* Any other model may allocate. */
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

static int note_code(struct dl_phdr_info *file, size_t size, void *callers)
{
    (void)size;
    const char *name = basename(file->dlpi_name);
    if (strstr(name, "sweep") || fnmatch(callers, name, FNM_EXTMATCH) != 0)
        return 0;
    for (const ElfW(Phdr) *p = file->dlpi_phdr; p < file->dlpi_phdr + file->dlpi_phnum; p++) {
        if (p->p_type == PT_LOAD && p->p_flags & PF_X && code_count < 512) {
            code[code_count].start = file->dlpi_addr + p->p_vaddr;
            code[code_count++].size = p->p_memsz;
        }
    }
    return 0;
}

static void count_generation(void)
{
    generation++;
}

void calls_set_up(const char *callers)
{
    stack unused;
    backtrace(unused.frames, 1); /* the first one loads the unwinder */
    dl_iterate_phdr(note_code, (void *)callers);
    pthread_atfork(NULL, NULL, count_generation);
    plan *p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (p == MAP_FAILED)
        abort();
    the_plan = p;
}

void calls_become_trainer(void)
{
    generation = 0;
}

static bool is_chosen(const void *caller)
{
    for (int i = 0; i < code_count; i++)
        if ((uintptr_t)caller - code[i].start < code[i].size)
            return true;
    return false;
}

static void take_stack(stack *s)
{
    is_inside = true;
    s->depth = backtrace(s->frames, MOST_FRAMES);
    is_inside = false;
}

static void record(call c)
{
    stack s;
    take_stack(&s);
    for (int i = 0; i < s.depth && i < PLACE_FRAMES; i++)
        c.place = derive_seed(c.place, (uintptr_t)s.frames[i]);
    int number = the_plan->recorded++;
    if (number >= MOST_CALLS)
        abort();
    the_plan->calls[number] = c;
}

static bool is_victim(const call *c)
{
    plan *p = the_plan;
    if (same_caller(c, &p->victim) && ++p->seen == p->nth) {
        take_stack(&p->failed_at);
        return true;
    }
    return p->lasting && p->failures > 0 && c->error == p->victim.error &&
           c->actor / 2 == p->victim.actor / 2;
}

bool call_fails(const char *name, int error, const void *caller)
{
    if (!the_plan || the_plan->mode == PLAN_IDLE || is_inside || !is_chosen(caller))
        return false;
    call c = {name, caller, error, 2 * generation + (gettid() != getpid())};
    if (the_plan->mode == PLAN_RECORD)
        record(c);
    if (the_plan->mode != PLAN_FAIL || !is_victim(&c))
        return false;
    the_plan->failures++;
    errno = error;
    return true;
}

#include "loader/order/step_grid.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"

stoker_status step_grid_open(step_grid *g, const settings *s, int64_t step_size, stoker_error *err)
{
    int64_t size;
    *g = (step_grid){step_size, max_i64(s->epoch_steps, 0), s->tail == TAIL_DROP};
    if (!checked_mul(g->epoch_steps, step_size, &size) || size > MAX_POSITION)
        return FAIL_AT(settings_node(s, "epoch_steps"), err, "too many for batches of this size");
    return STOKER_OK;
}

stoker_status step_grid_resize(step_grid *g, const settings *s, int64_t step_size, step_start at,
                               stoker_error *err)
{
    step_grid resized;
    TRY(step_grid_open(&resized, s, step_size, err));
    resized.anchor = at;
    resized.was_resized = true;
    *g = resized;
    return STOKER_OK;
}

bool step_grid_save(const step_grid *g, json_t *place)
{
    return !g->was_resized ||
           json_object_set_new(place, "step_size", json_integer(g->step_size)) == 0;
}

int64_t step_grid_count(const step_grid *g, int64_t epoch, int64_t amount)
{
    if (g->epoch_steps)
        return g->epoch_steps;
    step_start from = epoch == g->anchor.epoch ? g->anchor : (step_start){0};
    int64_t rest = max_i64(amount - from.taken, 0);
    return from.step + (g->drops_tail ? rest / g->step_size : divide_up(rest, g->step_size));
}

step_start step_grid_next_epoch(const step_grid *g, step_start end)
{
    return (step_start){end.epoch + 1, 0, 0, g->epoch_steps ? end.origin + end.taken : 0};
}

static stoker_status find_epoch(const step_grid *g, int64_t epoch, step_start *out,
                                stoker_error *err)
{
    const step_start *a = &g->anchor;
    int64_t amount;
    *out = (step_start){epoch};
    if (!g->epoch_steps)
        return STOKER_OK;
    if (!checked_mul(epoch - a->epoch, g->epoch_steps * g->step_size, &amount) ||
        amount > MAX_POSITION - a->origin - a->taken)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "epoch %" PRId64 " is too far ahead", epoch);
    out->origin = a->origin + a->taken + amount - a->step * g->step_size;
    return STOKER_OK;
}

stoker_status step_grid_seek(step_grid *g, int64_t epoch, int64_t step, step_start *out,
                             stoker_error *err)
{
    if (epoch < g->anchor.epoch)
        g->anchor = (step_start){0};
    else if (epoch == g->anchor.epoch && step < g->anchor.step)
        g->anchor = (step_start){.epoch = epoch, .origin = g->anchor.origin};
    *out = g->anchor;
    if (epoch > g->anchor.epoch)
        TRY(find_epoch(g, epoch, out, err));
    out->taken += min_i64(step - out->step, MAX_POSITION / g->step_size) * g->step_size;
    out->step = step;
    return STOKER_OK;
}

/* A state may hold no step, and then only this job's own step size can stand in for the saver's. */
static int64_t saved_step(const step_grid *g, const json_t *saved, int64_t taken,
                          const stoker_hooks *hooks)
{
    const json_t *step = json_object_get(saved, "step");
    if (step)
        return clamp_i64(json_integer_value(step), 0, g->epoch_steps);
    if (taken % g->step_size != 0 || taken / g->step_size >= g->epoch_steps)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the state holds no step number, and is from other ranks, batch_size or "
                    "epoch_steps; the samples go on in order, but this epoch may have fewer or "
                    "more steps than it should");
    return min_i64(divide_up(taken, g->step_size), g->epoch_steps);
}

void step_grid_resume(step_grid *g, const json_t *saved, bool ended, const stoker_hooks *hooks,
                      step_start *at)
{
    g->was_resized = json_integer_value(json_object_get(saved, "step_size")) == g->step_size;
    if (g->was_resized && !g->epoch_steps) {
        at->step = clamp_i64(json_integer_value(json_object_get(saved, "step")), 0, at->taken);
        g->anchor = *at;
        return;
    }
    if (ended && !g->epoch_steps) {
        g->anchor = (step_start){at->epoch};
        at->step = step_grid_count(g, at->epoch, at->taken);
        return;
    }
    at->step = !g->epoch_steps ? divide_up(at->taken, g->step_size)
               : ended         ? g->epoch_steps
                               : saved_step(g, saved, at->taken, hooks);
    g->anchor = *at;
}

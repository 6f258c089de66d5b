#include "loader/order/mix/mixer.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "datasets/mix/mix_schedule.h"

stoker_status mixer_open(mixer *m, const dataset_extras *mix, const order *o, stoker_error *err)
{
    *m = (mixer){mix->part_count, o->length, o->copies, o->shuffle || mix->schedule->count > 1};
    return timeline_open(&m->timeline, mix, o->copies, 0, err);
}

void mix_change_free(mix_change *c, int sources)
{
    timeline_free(&c->timeline);
    source_cursors_free(c->cursors, sources);
    *c = (mix_change){0};
}

void mixer_free(mixer *m)
{
    timeline_free(&m->timeline);
    mix_change_free(&m->change, m->count);
}

bool mixer_is_changed_at(const mixer *m, int64_t pass, int64_t position)
{
    const mix_change *c = &m->change;
    return c->holds && (pass == c->pass ? position >= c->position : pass > c->pass && m->goes_on);
}

int64_t mixer_sample_at(const mixer *m, int64_t pass, int64_t position)
{
    const mix_change *c = &m->change;
    uint64_t sample = position + (m->goes_on ? (uint64_t)pass * m->length : 0);
    if (mixer_is_changed_at(m, pass, position))
        sample = (uint64_t)(pass - c->pass) * m->length + position - c->position + c->sample;
    return (int64_t)(sample & MIXTURE_MAX_POSITION);
}

int mixer_at(mixer *m, int64_t pass, int64_t position, owed_turn *turn)
{
    int64_t draw = mixer_sample_at(m, pass, position) / (m->copies + 1), given;
    bool changed = mixer_is_changed_at(m, pass, position);
    timeline *t = changed ? &m->change.timeline : &m->timeline;
    int source = timeline_at(t, max_i64(draw, t->starts[0]), &given);
    *turn = changed ? source_cursor_at(&m->change.cursors[source], given) : (owed_turn){given};
    return source;
}

const mixture *mixer_weights_at(const mixer *m, int64_t pass, int64_t position)
{
    return timeline_mixture(&m->timeline, mixer_sample_at(m, pass, position) / (m->copies + 1));
}

static bool find_cursors(mixer *m, standpoint at, int64_t *given, source_cursor *cursors)
{
    for (const owed_position *p = at.owed; p < at.owed + at.owed_count; p++) {
        owed_turn turn;
        int source = mixer_at(m, at.pass, p->position, &turn);
        turn = (owed_turn){turn.turn, p->first, p->end};
        if (!buffer_append(&cursors[source].owed, &turn, sizeof turn))
            return false;
    }
    /* A sample of which some copies are out has had its turn. */
    bool changed = mixer_is_changed_at(m, at.pass, at.position);
    timeline_turns(changed ? &m->change.timeline : &m->timeline,
                   divide_up(mixer_sample_at(m, at.pass, at.position), m->copies + 1), given);
    for (int k = 0; k < m->count; k++)
        if (!source_cursor_advance(changed ? &m->change.cursors[k] : &(source_cursor){0}, given[k],
                                   &cursors[k]))
            return false;
    return true;
}

source_cursor *mixer_cursors(mixer *m, standpoint at)
{
    source_cursor *cursors = calloc(m->count, sizeof *cursors);
    int64_t *given = calloc(m->count, sizeof *given);
    bool ok = cursors && given && find_cursors(m, at, given, cursors);
    free(given);
    if (!ok)
        source_cursors_free(cursors, m->count);
    return ok ? cursors : NULL;
}

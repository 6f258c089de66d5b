#include "transforms/text/splitters/block_splitters.h"

#include "transforms/text/splitters/known_patterns.h"
#include "transforms/text/splitters/masks.h"

/* The bytes that come just after, or just before, one of a mask's. */
static inline uint64_t after(uint64_t mask, uint64_t last_block)
{
    return mask << 1 | last_block >> 63;
}

static inline uint64_t before(uint64_t mask, uint64_t next_block)
{
    return mask >> 1 | next_block << 63;
}

static inline uint64_t first_of(uint64_t mask, uint64_t last_block)
{
    return mask & ~after(mask, last_block);
}

static inline uint64_t others(const masks *m)
{
    return m->valid & ~(m->letter | m->number | m->space);
}

static inline uint32_t *write_places(uint32_t *out, size_t stride, uint64_t bits, size_t at)
{
    for (; bits; bits &= bits - 1, out += stride)
        *out = (uint32_t)(at + lowest_bit(bits));
    return out;
}

/* Three blocks, of which the middle one is being decided. */
typedef struct window {
    span text;
    size_t at;
    masks last, now, next;
    uint64_t starts;                 /* of words */
    uint64_t start_next, go_on_next; /* what is settled already for the next block */
} window;

MASKS_INLINE void advance(window *w, size_t at)
{
    w->at = at;
    w->last = w->now;
    w->now = w->next;
    w->next = masks_at(w->text, at + BLOCK);
}

MASKS_INLINE void set_start(window *w, size_t bit)
{
    if (bit < BLOCK)
        w->starts |= UINT64_C(1) << bit;
    else
        w->start_next |= UINT64_C(1) << (bit - BLOCK);
}

/* A run of white space leaves its last character to a word that follows. `no_word` has the classes
 * that do not count as one, and `word` the bytes that come before one that does. */
MASKS_INLINE void part_with_last_space(window *w, uint64_t spaces, uint64_t word, unsigned no_word)
{
    w->starts |= spaces & ~w->now.wide & word;
    for (uint64_t wide = spaces & w->now.wide & ~w->now.inner; wide; wide &= wide - 1) {
        size_t end = w->at + lowest_bit(wide);
        end += character_at(w->text.data + end).size;
        if (end < w->text.size && !(class_of(character_at(w->text.data + end).code) & no_word))
            set_start(w, lowest_bit(wide));
    }
}

MASKS_INLINE void set_contractions_apart(window *w, bool any_case)
{
    for (uint64_t left = w->now.apostrophe & w->starts; left; left &= left - 1) {
        size_t bit = lowest_bit(left);
        size_t size = contraction_size(text_from(w->text, w->at + bit), any_case);
        if (size == 0)
            continue;
        w->starts &= ~(UINT64_C(2) << bit);
        w->go_on_next |= bit == BLOCK - 1;
        set_start(w, bit + size);
    }
}

MASKS_INLINE void carry_over(window *w)
{
    w->starts = (w->starts | w->start_next) & ~w->go_on_next;
    w->start_next = w->go_on_next = 0;
}

static inline bool add_starts(cuts *out, uint64_t starts, size_t at)
{
    uint32_t *room = numbers_room(&out->bounds, BLOCK);
    if (room)
        out->bounds.count += (size_t)(write_places(room, 1, starts, at) - room);
    return room != NULL;
}

static bool add_end(cuts *out, span text)
{
    out->stride = 1;
    return add_starts(out, 1, text.size);
}

/* ---- GPT-2 ---- */

MASKS_INLINE bool split_runs(span text, bool digits_apart, cuts *out)
{
    window w = {text, .next = masks_at(text, 0)};
    const masks *m = &w.now;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        advance(&w, at);
        uint64_t runs = first_of(m->letter, w.last.letter) | first_of(m->number, w.last.number) |
                        first_of(others(m), others(&w.last));
        w.starts = (runs & ~after(m->blank, w.last.blank)) | first_of(m->space, w.last.space);
        uint64_t word = before(m->valid & ~m->space, w.next.valid & ~w.next.space);
        if (digits_apart) {
            w.starts |= m->number & ~m->inner;
            word &= ~before(m->number, w.next.number);
        }
        part_with_last_space(&w, m->space, word, CLASS_SPACE | (digits_apart ? CLASS_NUMBER : 0));
        carry_over(&w);
        set_contractions_apart(&w, false);
        if (!add_starts(out, w.starts & m->valid, at))
            return false;
    }
    return add_end(out, text);
}

bool split_as_gpt2(span text, cuts *out)
{
    return split_runs(text, false, out);
}

bool split_as_smollm(span text, cuts *out)
{
    return split_runs(text, true, out);
}

/* ---- Llama 3 and Qwen ---- */

/* `*seen` counts the digits of the run that is open. */
MASKS_INLINE uint64_t digit_triples(const window *w, size_t *seen)
{
    uint64_t digits = w->now.number, starts = first_of(digits, w->last.number);
    if (!((digits & digits << 1 & digits << 2 & digits << 3) | (digits & 1) | digits >> 63))
        return starts;
    for (uint64_t left = digits & ~w->now.inner; left; left &= left - 1) {
        uint64_t bit = left & -left;
        *seen = (starts & bit) || *seen == 3 ? 1 : *seen + 1;
        starts |= *seen == 1 ? bit : 0;
    }
    return starts;
}

/* White space is one word up to its last newline. */
MASKS_INLINE void start_after_newlines(window *w, uint64_t blanks)
{
    for (uint64_t left = blanks & after(w->now.newline, w->last.newline); left; left &= left - 1) {
        size_t bit = lowest_bit(left);
        uint64_t beyond = ~blanks & ~bits_below(bit);
        bool is_last = beyond ? !(w->now.newline & beyond & -beyond)
                              : !blanks_end_in_newline(text_from(w->text, w->at + bit));
        w->starts |= (uint64_t)is_last << bit;
    }
}

MASKS_INLINE bool split_prefixed_runs(span text, bool single_digits, cuts *out)
{
    window w = {text, .next = masks_at(text, 0)};
    const masks *m = &w.now;
    uint64_t last_prefixes = 0, last_endings = 0;
    size_t digits_seen = 0;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        advance(&w, at);
        uint64_t other = others(m), blanks = m->space & ~m->newline;
        w.starts = first_of(other, others(&w.last)) & ~after(m->blank, w.last.blank);

        /* Letters take one character before them, if that starts a word. */
        uint64_t prefixes = w.starts | blanks;
        for (int i = 1; m->inner && i < MAX_CHARACTER_SIZE; i++)
            prefixes |= after(prefixes, last_prefixes) & m->inner;
        w.starts |= first_of(m->letter, w.last.letter) & ~after(prefixes, last_prefixes);
        w.starts |= single_digits ? m->number & ~m->inner : digit_triples(&w, &digits_seen);

        /* Punctuation takes the newlines after it. The carry of a sum runs through them. */
        uint64_t first_endings = m->newline & after(other, others(&w.last) | last_endings);
        uint64_t endings = m->newline & ~(m->newline + first_endings);
        w.starts |= first_of(m->space & ~endings, w.last.space & ~last_endings);
        start_after_newlines(&w, blanks);
        part_with_last_space(&w, blanks, before(m->valid & ~m->space, w.next.valid & ~w.next.space),
                             CLASS_SPACE);
        carry_over(&w);
        set_contractions_apart(&w, true);
        last_prefixes = prefixes;
        last_endings = endings;
        if (!add_starts(out, w.starts & m->valid, at))
            return false;
    }
    return add_end(out, text);
}

bool split_as_llama3(span text, cuts *out)
{
    return split_prefixed_runs(text, false, out);
}

bool split_as_qwen(span text, cuts *out)
{
    return split_prefixed_runs(text, true, out);
}

/* ---- Words with gaps between them ---- */

MASKS_INLINE bool split_solids(span text, bool punctuation_apart, cuts *out)
{
    size_t start_count = 0, end_count = 0;
    uint64_t last_solid = 0, last_apart = 0;
    out->stride = 2;
    for (size_t at = 0; at <= text.size; at += BLOCK) {
        masks m = masks_at(text, at);
        uint64_t solid = m.valid & ~m.space, apart = punctuation_apart ? m.punctuation : 0;
        uint64_t breaks = (apart | after(apart, last_apart)) & ~m.inner;
        uint64_t follows = after(solid, last_solid);
        if (!numbers_room(&out->bounds, 2 * BLOCK + 2))
            return false;
        uint32_t *starts = numbers_of(&out->bounds), *ends = starts + 1;
        start_count =
            (size_t)(write_places(starts + start_count, 2, solid & (~follows | breaks), at) -
                     starts);
        end_count =
            (size_t)(write_places(ends + end_count, 2, follows & (~solid | breaks), at) - ends);
        out->bounds.count = start_count;
        last_solid = solid;
        last_apart = apart;
    }
    return true;
}

bool split_at_space(span text, cuts *out)
{
    return split_solids(text, false, out);
}

bool split_as_bert(span text, cuts *out)
{
    return split_solids(text, true, out);
}

/* ---- Words of SentencePiece's models ---- */

MASKS_INLINE uint64_t marks_at(const uint8_t *p, span mark)
{
    uint64_t marks = UINT64_MAX;
    for (size_t i = 0; i < mark.size; i++)
        marks &= bytes_equal(p + i, mark.data[i]);
    return marks;
}

bool split_before_marks(span text, span mark, cuts *out)
{
    for (size_t at = 0; at < text.size; at += BLOCK) {
        uint64_t marks = marks_at(text.data + at, mark) & bits_below(text.size - at);
        if (!add_starts(out, marks | (at == 0), at))
            return false;
    }
    return add_end(out, text);
}

bool split_unjoined(span text, const bool *joins, cuts *out)
{
    uint64_t last_letters = 0;
    if (!add_starts(out, 1, 0))
        return false;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        const uint8_t *p = text.data + at;
        /* Chinese and the like have no spaces, so the cuts are tried before all their characters.
         */
        uint64_t wide = bytes_between(p, 0, 0xe2, 0xff);
        uint64_t letters = bytes_between(p, 0x20, 'a', 'z') | bytes_between(p, 0, 0x80, 0xff);
        uint64_t tried = (wide | ~letters | ~after(letters, last_letters)) &
                         bits_below(text.size - at) & ~bits_below(at == 0);
        uint32_t *room = numbers_room(&out->bounds, BLOCK), *next = room;
        if (!room)
            return false;
        for (; tried; tried &= tried - 1) {
            size_t place = at + lowest_bit(tried);
            *next = (uint32_t)place;
            next += !joins[256 * text.data[place - 1] + text.data[place]];
        }
        out->bounds.count += (size_t)(next - room);
        last_letters = letters;
    }
    return add_end(out, text);
}

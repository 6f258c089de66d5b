/* The pipeline of a text: `drop_text`, `tokenize`, and then any steps that an array of its ids
 * takes. Each of the two hands on to a pipeline of the rest. */
#include <inttypes.h>
#include <utf8proc.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/random.h"
#include "base/sizes.h"
#include "transforms/pipeline_type.h"
#include "transforms/text/splitters/regex.h"
#include "transforms/text/tokenizer.h"

typedef struct tokenize_step {
    const value *tokenizer, *eos;
    const char *prefix;
    bool special_tokens, saved_lengths;
    int64_t max_length;
    double drop_chance;
} tokenize_step;

typedef struct text_pipeline {
    pipeline base;
    tokenizer *tokenizer; /* NULL for `drop_text` */
    double drop_chance;
    pipeline *rest; /* or NULL */
    buffer ids;     /* its input */
} text_pipeline;

static const option tokenize_options[] = {
    {"tokenizer", OPTION_VALUE, offsetof(tokenize_step, tokenizer), .required = true,
     .help = "a `tokenizer.json`, a folder that holds one, or a model's name on the Hugging Face "
             "hub"},
    {"special_tokens", OPTION_BOOL, offsetof(tokenize_step, special_tokens), "true",
     "whether to add the tokens that the tokenizer puts around a text, such as `<s>`"},
    {"max_length", OPTION_INT, offsetof(tokenize_step, max_length), "off",
     "the most ids. A longer text is cut, and keeps its special tokens", .words = "off", .min = 1,
     .max = INT32_MAX},
    {"prefix", OPTION_TEXT, offsetof(tokenize_step, prefix),
     .help = "a text whose ids go before each text's, such as Whisper's language and task"},
    {"eos", OPTION_VALUE, offsetof(tokenize_step, eos),
     .help = "a token to end each text with, by its text or its id, unless the tokenizer's own "
             "special tokens end with it"},
    {"saved_lengths", OPTION_BOOL, offsetof(tokenize_step, saved_lengths), "true",
     "whether the `truncation` and `padding` that are saved in the tokenizer apply"},
    {0},
};

static const option drop_options[] = {
    {"p", OPTION_REAL, offsetof(tokenize_step, drop_chance), NULL, "the probability of that", true,
     .max = 1},
    {0},
};

static const step_syntax *text_steps(size_t position)
{
    static const step_syntax steps[] = {
        {"tokenize", "Text: the ids that the `tokenizers` library gives, as int64 [n].",
         tokenize_options},
        {"drop_text", "Text: makes it empty at random, as classifier-free guidance needs.",
         drop_options}};
    return position < COUNT_OF(steps) ? &steps[position] : NULL;
}

static stoker_status load(text_pipeline *p, const value *name, stoker_error *err)
{
    if (name->type != VALUE_TEXT)
        return FAIL_AT(name, err, "expected a file, a folder or a model's name");
    buffer json = {0}, path = {0};
    stoker_status status = p->base.options.read_file(name, "tokenizer.json", &json, &path, err);
    if (status == STOKER_OK) {
        p->base.fingerprint = XXH3_64bits(json.data, json.size);
        status = error_name(tokenizer_new(&p->tokenizer, json.data, json.size, err),
                            (const char *)path.data, err);
    }
    buffer_free(&json);
    buffer_free(&path);
    if (status != STOKER_OK)
        value_locate(name, err);
    return status;
}

static stoker_status add_eos(tokenizer *t, const value *eos, stoker_error *err)
{
    if (eos->type != VALUE_TEXT)
        return FAIL_AT(eos, err, "expected a token's text in quotes, or its id");
    int64_t id = tokenizer_id(t, text_of(eos->text));
    if (!eos->quoted && eos->text[strspn(eos->text, "-0123456789")] == '\0')
        TRY(value_to_int(eos, 0, (int64_t)tokenizer_id_limit(t) - 1, &id, err));
    if (id == NO_ID)
        return FAIL_AT(eos, err, "the tokenizer has no token '%s'", eos->text);
    numbers *closing = &tokenizer_frame(t)->closing;
    bool is_there = closing->count > 0 && numbers_of(closing)[closing->count - 1] == id;
    return is_there ? STOKER_OK : numbers_add(closing, (uint32_t)id, err);
}

static stoker_status add_prefix(tokenizer *t, const char *prefix, stoker_error *err)
{
    const numbers *ids;
    TRY(tokenizer_encode(t, text_of(prefix), &ids, err));
    for (size_t i = 0; i < ids->count; i++)
        TRY(numbers_add(&tokenizer_frame(t)->opening, numbers_of(ids)[i], err));
    return STOKER_OK;
}

/* They are often left over from a model's last run, and would lose text without a word. */
static void warn_of_saved_lengths(const pipeline *p, const frame *f)
{
    const char *advice = "set `saved_lengths: false` in `tokenize` to turn that off";
    if (f->max_length > 0)
        log_message(p->options.hooks, STOKER_EVENT_WARNING,
                    "the tokenizer of field '%s' was saved to cut each text to %" PRId64 " ids; %s",
                    p->input.name, f->max_length, advice);
    if (f->pad_length > 0 || f->pad_multiple > 1)
        log_message(p->options.hooks, STOKER_EVENT_WARNING,
                    "the tokenizer of field '%s' was saved to pad each text; %s", p->input.name,
                    advice);
}

static stoker_status set_frame(text_pipeline *p, const tokenize_step *step, const value *item,
                               stoker_error *err)
{
    frame *f = tokenizer_frame(p->tokenizer);
    if (!step->special_tokens)
        f->opening.count = f->closing.count = 0;
    if (step->prefix)
        TRY(add_prefix(p->tokenizer, step->prefix, err));
    if (step->eos)
        TRY(add_eos(p->tokenizer, step->eos, err));
    if (!step->saved_lengths)
        *f = (frame){f->opening, f->closing};
    if (step->max_length > 0)
        f->max_length = 0;
    warn_of_saved_lengths(&p->base, f);
    f->max_length = max_i64(f->max_length, step->max_length);
    int64_t added = (int64_t)(f->opening.count + f->closing.count);
    if (f->max_length > 0 && f->max_length <= added)
        return FAIL_AT(item, err,
                       "a length of %" PRId64 " leaves no room for text beside the %" PRId64
                       " special tokens; raise `max_length`",
                       f->max_length, added);
    p->base.fingerprint = derive_seed(p->base.fingerprint, frame_fingerprint(f));
    p->base.vocab_size = max_i64(tokenizer_id_limit(p->tokenizer), frame_id_limit(f));
    return STOKER_OK;
}

static bool takes_text(const stoker_field *input)
{
    return input->kind == STOKER_KIND_TEXT || input->kind == STOKER_KIND_BYTES;
}

static bool is_other_step(const value *item)
{
    return step_find(image_pipeline_type.steps, item) || step_find(audio_pipeline_type.steps, item);
}

static stoker_status open_dropping(text_pipeline *p, step_list rest, stoker_error *err)
{
    TRY(pipeline_new(&p->rest, &p->base.input, rest, p->base.options, err));
    if (p->rest) {
        p->base.output = p->rest->output;
        p->base.fingerprint = p->rest->fingerprint;
        p->base.vocab_size = p->rest->vocab_size;
    }
    return STOKER_OK;
}

static stoker_status open_text(pipeline *base, step_list steps, stoker_error *err)
{
    text_pipeline *p = (text_pipeline *)base;
    const value *item = steps.items[0];
    const step_syntax *syntax;
    tokenize_step step = {0};
    if (is_other_step(item))
        return FAIL_AT(item, err,
                       "field '%s' holds %s, which no step takes but `tokenize`; remove its steps, "
                       "or have the dataset give it as an image or as audio",
                       base->input.name, kind_of(&base->input)->name);
    TRY(step_read(item, "text step", text_steps, &syntax, &step, err));
    step_list rest = {steps.written, steps.items + 1, steps.count - 1};
    p->drop_chance = step.drop_chance;
    if (syntax->options == drop_options)
        return open_dropping(p, rest, err);
    TRY(load(p, step.tokenizer, err));
    TRY(set_frame(p, &step, item, err));
    base->output.kind = STOKER_KIND_ARRAY;
    base->output.dtype = STOKER_INT64;
    TRY(pipeline_new(&p->rest, &base->output, rest, base->options, err));
    if (p->rest)
        base->output = p->rest->output;
    return STOKER_OK;
}

static void close_text(pipeline *base)
{
    text_pipeline *p = (text_pipeline *)base;
    tokenizer_free(p->tokenizer);
    pipeline_free(p->rest);
    buffer_free(&p->ids);
}

static stoker_status tokenize(tokenizer *t, const cell *input, cell *output, stoker_error *err)
{
    const numbers *ids;
    TRY(tokenizer_encode(t, (span){input->data, input->bytes}, &ids, err));
    int64_t shape[STOKER_MAX_DIMS] = {(int64_t)frame_length(tokenizer_frame(t), ids->count)};
    TRY(cell_reserve(output, shape, err));
    frame_write(tokenizer_frame(t), ids, output->data);
    return STOKER_OK;
}

static stoker_status run_dropping(text_pipeline *p, cell text, uint64_t seed, cell *output,
                                  stoker_error *err)
{
    if (!output->is_measured && rng_unit(&(rng){seed}) < p->drop_chance)
        text.bytes = text.shape[0] = 0;
    if (p->rest)
        return pipeline_run(p->rest, &text, derive_seed(seed, 1), output, err);
    TRY(cell_reserve(output, text.shape, err));
    if (text.bytes > 0)
        memcpy(output->data, text.data, text.bytes);
    return STOKER_OK;
}

static stoker_status run_text(pipeline *base, const cell *input, uint64_t seed, cell *output,
                              stoker_error *err)
{
    text_pipeline *p = (text_pipeline *)base;
    if (!p->tokenizer)
        return run_dropping(p, *input, seed, output, err);
    if (!p->rest)
        return tokenize(p->tokenizer, input, output, err);
    cell ids;
    p->ids.size = 0;
    cell_init(&ids, &p->rest->input, &p->ids);
    TRY(tokenize(p->tokenizer, input, &ids, err));
    return pipeline_run(p->rest, &ids, seed, output, err);
}

static bool describe_build(buffer *out)
{
    return buffer_printf(out, "tokenizers: Unicode %s, %s\n", utf8proc_unicode_version(),
                         regex_library() ? "any pattern"
                                         : "the big models' patterns (others need PCRE2)");
}

const pipeline_type text_pipeline_type = {
    .size = sizeof(text_pipeline),
    .takes = takes_text,
    .open = open_text,
    .close = close_text,
    .run = run_text,
    .steps = text_steps,
    .describe_build = describe_build,
};

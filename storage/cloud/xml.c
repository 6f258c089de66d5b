#include "storage/cloud/xml.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"

#ifdef HAVE_EXPAT

#include <expat.h>

typedef struct reader {
    void *user;
    xml_taker take;
    int depth;
    buffer text;
    bool has_memory;
} reader;

static void begin_element(void *user, const char *name, const char **attributes)
{
    (void)name, (void)attributes;
    reader *r = user;
    r->depth++;
    r->text.size = 0;
}

static void add_text(void *user, const char *text, int size)
{
    reader *r = user;
    r->has_memory = r->has_memory && buffer_append(&r->text, text, (size_t)size);
}

static void end_element(void *user, const char *name)
{
    reader *r = user;
    r->depth--;
    r->has_memory = r->has_memory && buffer_append(&r->text, "", 1) &&
                    r->take(r->user, r->depth, name, (const char *)r->text.data);
    r->text.size = 0;
}

stoker_status xml_read(span document, void *user, xml_taker take, stoker_error *err)
{
    reader r = {user, take, .has_memory = true};
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return FAIL_MEMORY(err);
    XML_SetUserData(parser, &r);
    XML_SetElementHandler(parser, begin_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    XML_Parse(parser, (const char *)document.data, document.size < INT_MAX ? (int)document.size : 0,
              true);
    enum XML_Error error = XML_GetErrorCode(parser);
    XML_ParserFree(parser);
    buffer_free(&r.text);
    if (!r.has_memory || error == XML_ERROR_NO_MEMORY)
        return FAIL_MEMORY(err);
    return error == XML_ERROR_NONE
               ? STOKER_OK
               : FAIL(err, STOKER_ERROR_DATA, "the reply is not XML: %s", XML_ErrorString(error));
}

#else

stoker_status xml_read(span document, void *user, xml_taker take, stoker_error *err)
{
    (void)document, (void)user, (void)take;
    return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                "this build cannot read a store's XML; install libexpat1-dev and build it again");
}

#endif

typedef struct search {
    const char *name;
    buffer *out;
} search;

static bool take_if_sought(void *user, int depth, const char *name, const char *text)
{
    (void)depth;
    search *s = user;
    return s->out->size > 0 || strcmp(name, s->name) != 0 || buffer_printf(s->out, "%s", text);
}

const char *xml_find(span document, const char *name, buffer *out)
{
    out->size = 0;
    xml_read(document, &(search){name, out}, take_if_sought, NULL);
    return out->size > 0 ? (const char *)out->data : NULL;
}

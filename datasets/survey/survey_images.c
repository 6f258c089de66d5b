/* Folders of images or videos: which folder lies directly above the classes? */
#include <stdio.h>

#include "datasets/records/file_names.h"
#include "datasets/survey/surveyors.h"
#include "storage/presence.h"

/* The deepest folder that holds them all. */
static span shared_folder(const file_choice *files)
{
    span folder = text_of(files->paths[0]);
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->paths[i];
        while (strncmp(path, (const char *)folder.data, folder.size) != 0 ||
               path[folder.size] != '/')
            folder.size -= after_last(folder, '/').size + 1;
    }
    return folder;
}

static bool lies_directly_in(span folder, const file_choice *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (!strchr(files->paths[i] + folder.size + 1, '/'))
            return true;
    return false;
}

/* "train" is also a class, and a word in the names of photographs. */
static bool is_a_part(const survey *s)
{
    span folder = shared_folder(&s->files);
    return s->files.count < s->files.family->count && s->held_out.count > 0 &&
           folder.size > strlen(s->files.census->given);
}

static bool has_captions(const file_choice *files, proposal *out)
{
    char path[2 * PATH_MAX];
    const char *first = files->paths[0];
    snprintf(path, sizeof path, "%.*stxt",
             (int)(strlen(first) - file_extension(text_of(first)).size), first);
    bool exists;
    object_find(path, &exists, &out->failure);
    return exists;
}

static bool are_videos(const file_choice *files)
{
    return files->family == &files->census->files[FAMILY_VIDEOS];
}

static const char *noun_of(const file_choice *files)
{
    return are_videos(files) ? "video" : "image";
}

static void propose_folder(proposal *out, span folder, bool is_flat, const file_choice *files)
{
    propose(out, "  type: %ss\n  path: %q%s\n", noun_of(files), folder,
            is_flat ? "" : "  # each folder in it is a class");
    if (is_flat)
        propose(out, "  flat: true  # all %ss below it, without labels\n", noun_of(files));
    if (has_captions(files, out))
        propose(out, "  captions: txt  # from the file beside each %s\n", noun_of(files));
    propose_role(out, are_videos(files) ? ROLE_VIDEO : ROLE_IMAGE, text_of(noun_of(files)));
}

stoker_status survey_images(survey *s, stoker_error *err)
{
    const census *c = s->files.census;
    if (!c->is_folder)
        return FAIL(err, STOKER_ERROR_CONFIG, "%s names %ss; give the folder that holds them",
                    c->given, noun_of(&s->files));
    file_choice all = {c, s->files.family, (const char **)s->files.family->items,
                       s->files.family->count};
    const file_choice *files = is_a_part(s) ? &s->files : &all;
    span folder = shared_folder(files);
    bool is_flat = lies_directly_in(folder, files);
    if (are_videos(files) || !propose_yolo_folder(s, folder, files))
        propose_folder(s->out, folder, is_flat, files);
    if (files == &all)
        return STOKER_OK;
    span held_out = shared_folder(&s->held_out);
    s->out->writes_validation = true;
    if (lies_directly_in(held_out, &s->held_out) == is_flat)
        propose(s->out, "  path: %q\n", held_out);
    s->out->writes_validation = false;
    return STOKER_OK;
}

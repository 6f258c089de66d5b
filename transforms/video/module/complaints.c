#include "transforms/video/module/complaints.h"

#include <libavutil/log.h>
#include <stdio.h>
#include <string.h>

static _Thread_local complaints *listener;

__attribute__((format(printf, 3, 0))) static void hear(void *context, int level, const char *format,
                                                       va_list arguments)
{
    complaints *heard = listener;
    if (!heard) {
        av_log_default_callback(context, level, format, arguments);
    } else if (level <= AV_LOG_ERROR && context && !heard->speaker) {
        heard->speaker = context;
        vsnprintf(heard->text, sizeof heard->text, format, arguments);
        heard->text[strcspn(heard->text, "\n")] = '\0';
    }
}

void complaints_start(void)
{
    av_log_set_callback(hear);
}

void complaints_listen(complaints *heard)
{
    listener = heard;
}

/* Keeping the secrets of URLs out of what people and files are told. */
#ifndef STOKER_BASE_TEXT_SECRETS_H
#define STOKER_BASE_TEXT_SECRETS_H

/* From each URL in a text, takes out the user and the password, and makes a query "?...". Errors
 * and log events have this done to them. */
void hide_url_secrets(char *text);

#endif

/* For transport.c: what libcurl is told of one transfer, and what it tells back. */
#ifndef STOKER_STORAGE_HTTP_TRANSFER_H
#define STOKER_STORAGE_HTTP_TRANSFER_H

#include "storage/http/transport.h"

bool transfer_configure(transfer *x); /* false when memory runs out */
void transfer_conclude(transfer *x, int curl_code);

#endif

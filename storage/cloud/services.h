#ifndef STOKER_STORAGE_CLOUD_SERVICES_H
#define STOKER_STORAGE_CLOUD_SERVICES_H

#include "storage/remote/service.h"

extern const remote_service s3_service, gcs_service, hub_service;

#endif

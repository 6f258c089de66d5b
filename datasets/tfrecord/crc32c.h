/* The checksum of TFRecord files: CRC-32C, rotated and with a constant added. */
#ifndef STOKER_DATASETS_TFRECORD_CRC32C_H
#define STOKER_DATASETS_TFRECORD_CRC32C_H

#include "base/buffer.h"

uint32_t masked_crc32c(span data);
uint32_t masked_crc32c_plain(span data); /* its twin */

#endif

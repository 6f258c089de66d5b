import xxhash


def digest_of(batch):
    digest = xxhash.xxh3_64(repr((batch.epoch, batch.step)).encode())
    values = [batch.index, batch.valid, batch]
    for value in values:
        if isinstance(value, dict):
            values += value.values()
        else:
            digest.update(repr(value).encode() if isinstance(value, list) else value)
    return digest.intdigest()

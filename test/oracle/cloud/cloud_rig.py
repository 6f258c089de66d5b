"""What the tests of the clouds share: a small dataset, whose copies must give the same batches."""

import io

import numpy as np

ROWS = np.arange(4000, dtype=np.int32).reshape(100, 40)


def npy(array=ROWS):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def config_of(url, **options):
    dataset = {"type": "arrays", "fields": {"x": url}}
    return {"dataset": dataset, "batch_size": 50, "shuffle": False, "workers": 0, **options}


def rows_of(stoker, url, **options):
    return np.concatenate([batch["x"] for batch in stoker.batches(config_of(url, **options))])


def report(stoker, url):
    """What `stoker doctor` says of a URL that it can read."""
    result = stoker.run("doctor", url)
    assert (result.returncode, result.stderr) == (0, "")
    assert "read: works" in result.stdout and "secret" not in result.stdout.replace(
        str(stoker.folder), ""
    )
    return result.stdout


def refusal(stoker, url):
    """Its complaint about one that it cannot. Every secret in these tests holds "secret"."""
    result = stoker.run("doctor", url)
    assert result.returncode in (1, 2), result.stdout
    said = (result.stdout + result.stderr).replace(str(stoker.folder), "")
    assert "secret" not in said.replace("secret key", ""), said
    return result.stderr


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path

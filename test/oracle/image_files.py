"""Image files of many kinds, made on the spot, and their pixels according to Pillow."""

import functools
import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

ORIENTATION_TAG = 0x112


def scene(width, height, seed=0):
    """Gradients with noise on top, so that a shift or a swap of channels shows."""
    y, x = np.mgrid[:height, :width]
    smooth = np.stack([x * 5 + y, y * 3 + 60, 200 - x - y * 2], axis=-1)
    noise = np.random.default_rng(seed).integers(0, 70, smooth.shape)
    return Image.fromarray(((smooth + noise) % 256).astype(np.uint8))


def encode(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def decode(data, exif=False):
    image = Image.open(io.BytesIO(data))
    if exif:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "P":
        image = image.convert("RGBA")
    return image.convert("RGB")


def decode_over(data, background):
    image = Image.open(io.BytesIO(data)).convert("RGBA")
    canvas = Image.new("RGB", image.size, background)
    canvas.paste(image, mask=image)
    return canvas


def png_chunk(kind, content):
    body = kind + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))


def rows_in_passes(pixels, interlaced):
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    passes = [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]
    return [row for x, y, dx, dy in passes for row in pixels[y::dy, x::dx] if row.size]


def png(width, height, depth, colour_type, interlaced, rows, chunks=()):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    coded = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = [(b"IHDR", header), *chunks, (b"IDAT", coded), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def deep_png(width, height, channels, interlaced):
    """16 bits a channel, which Pillow reads but cannot write."""
    pixels = np.random.default_rng(channels).integers(0, 65536, (height, width, channels))
    rows = [row.astype(">u2").tobytes() for row in rows_in_passes(pixels, interlaced)]
    return png(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], interlaced, rows)


def random_png(width, height, depth, colour_type, interlaced, chunks=()):
    """A PNG of one channel with at most 8 bits, and the numbers in its pixels."""
    pixels = np.random.default_rng(depth).integers(0, 2**depth, (height, width), np.uint8)
    bits = np.unpackbits(pixels[..., None], axis=-1)[..., 8 - depth :]
    rows = [np.packbits(row).tobytes() for row in rows_in_passes(bits, interlaced)]
    return png(width, height, depth, colour_type, interlaced, rows, chunks), pixels


def bmp(width, height, bits, pixels=None, compression=0, masks=(), header_size=40):
    """A BMP with a random palette, and random pixels unless they are given."""
    random = np.random.default_rng(bits)
    if header_size == 12:
        info = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        info = struct.pack("<IiiHHI20x", header_size, width, height, 1, bits, compression)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_size, b"\0")
    if bits <= 8:
        info += random.bytes((3 if header_size == 12 else 4) << bits)
    if pixels is None:
        pixels = random.bytes((width * bits + 31) // 32 * 4 * abs(height))
    offset = 14 + len(info)
    return struct.pack("<2sI4xI", b"BM", offset + len(pixels), offset) + info + pixels


def run_length_bmp(width, height, bits):
    """Each row is a run, six literal pixels and another run."""
    random = np.random.default_rng(1)
    codes = b""
    for _ in range(height):
        literal = random.bytes(6) if bits == 8 else random.bytes(3) + b"\0"
        codes += b"\3" + random.bytes(1) + b"\0\6" + literal
        codes += bytes([width - 9]) + random.bytes(1) + b"\0\0"
    return bmp(width, height, bits, codes + b"\0\1", compression=1 if bits == 8 else 2)


def every_kind(width, height):
    return dict(encode_every_kind(width, height))


@functools.cache
def encode_every_kind(width, height):
    image = scene(width, height)
    clear = image.copy()
    clear.putalpha(scene(width, height, 1).getchannel(0))
    files = {
        "grey.jpg": encode(image.convert("L"), "JPEG"),
        "cmyk.jpg": encode(Image.merge("CMYK", clear.split()), "JPEG"),
        "palette.png": encode(image.quantize(200), "PNG", transparency=3),
        "palette4.png": encode(image.quantize(9), "PNG", bits=4),
        "alpha.png": encode(clear, "PNG"),
        "grey_alpha.png": encode(clear.convert("LA"), "PNG"),
        "lossy.webp": encode(image, "WEBP"),
        "lossless.webp": encode(image, "WEBP", lossless=True),
        "alpha.webp": encode(clear, "WEBP"),
        "png_by_content.jpg": encode(image, "PNG"),
        "top_down.bmp": bmp(width, -height, 24),
        "core.bmp": bmp(width, height, 8, header_size=12),
        "565.bmp": bmp(width, height, 16, compression=3, masks=(0xF800, 0x7E0, 0x1F)),
        "v5.bmp": bmp(width, height, 32, None, 3, (0xFF, 0xFF00, 0xFF0000, 0xFF000000), 124),
        "rle4.bmp": run_length_bmp(width, height, 4),
        "rle8.bmp": run_length_bmp(width, height, 8),
    }
    for sampling in range(3):
        for progressive in (False, True):
            files[f"sampling{sampling}_{progressive}.jpg"] = encode(
                image, "JPEG", subsampling=sampling, progressive=progressive
            )
    for mode in ("1", "L"):
        files[f"mode_{mode}.png"] = encode(image.convert(mode), "PNG")
    for channels in range(1, 5):
        for interlaced in (0, 1):
            files[f"deep{channels}_{interlaced}.png"] = deep_png(
                width, height, channels, interlaced
            )
    for bits in (1, 4, 8, 16, 24, 32):
        files[f"bits{bits}.bmp"] = bmp(width, height, bits)
    return files


def oriented(width, height):
    """Every EXIF orientation, and two that are none, in each format and both byte orders."""
    files = {}
    for orientation in range(10):
        for kind, order in (("JPEG", "<"), ("PNG", ">"), ("WEBP", "<>"[orientation % 2])):
            entries = (2, 0x100, 3, 1, width, ORIENTATION_TAG, 3, 1, orientation)
            exif = b"Exif\0\0" + (b"II" if order == "<" else b"MM")
            exif += struct.pack(f"{order}HIHHHIH2xHHIH2x4x", 42, 8, *entries)
            files[f"turned{orientation}.{kind.lower()}"] = encode(
                scene(width, height), kind, exif=exif
            )
    return files

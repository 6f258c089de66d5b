"""TIFF, GIF and Netpbm files of many kinds, made on the spot."""

import struct
import zlib

import numpy as np
from image_files import encode, scene
from PIL import Image

SHORT, LONG = "H", "I"


def pack_rows(block, bits, order):
    if bits >= 8:
        return block.astype(f"{order}u{bits // 8}").tobytes()
    rows = np.unpackbits(block.astype(np.uint8).reshape(len(block), -1, 1), axis=-1)[..., -bits:]
    return np.packbits(rows.reshape(len(block), -1), axis=-1).tobytes()


def tiff(pixels, photometric, bits=8, order="<", tile=None, planar=False, tags=()):
    """What Pillow cannot write. The directory comes first, and the chunks are deflated."""
    height, width, samples = pixels.shape
    across, down = tile or (width, 5)
    if tile:
        pixels = np.pad(pixels, ((0, -height % down), (0, -width % across), (0, 0)))
    chunks = [
        zlib.compress(pack_rows(plane[y : y + down, x : x + across], bits, order))
        for plane in (np.split(pixels, samples, axis=2) if planar else [pixels])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    start = 4096
    offsets = np.cumsum([start, *map(len, chunks)])[:-1].tolist()
    sizes = [len(chunk) for chunk in chunks]
    longs = {256: [width], 257: [height]}
    if tile:
        longs |= {322: [across], 323: [down], 324: offsets, 325: sizes}
    else:
        longs |= {273: offsets, 278: [down], 279: sizes}
    shorts = {258: [bits] * samples, 259: [8], 262: [photometric], 277: [samples]}
    shorts |= {284: [1 + planar], **dict(tags)}
    directory, values = struct.pack(f"{order}H", len(longs) + len(shorts)), b""
    for tag, numbers in sorted({**longs, **shorts}.items()):
        packed = struct.pack(f"{order}{len(numbers)}{LONG if tag in longs else SHORT}", *numbers)
        if len(packed) > 4:
            packed, values = struct.pack(f"{order}I", 512 + len(values)), values + packed
        kind = 4 if tag in longs else 3
        directory += struct.pack(f"{order}HHI4s", tag, kind, len(numbers), packed)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8) + directory
    return (head.ljust(512, b"\0") + values).ljust(start, b"\0") + b"".join(chunks)


def noise(width, height, samples, bits=8):
    return np.random.default_rng(samples + bits).integers(0, 2**bits, (height, width, samples))


def tiffs(width, height):
    image = scene(width, height)
    clear = image.copy()
    clear.putalpha(scene(width, height, 1).getchannel(0))
    files = {
        "pages.tif": encode(image, "TIFF", save_all=True, append_images=[scene(5, 5)]),
        "alpha.tiff": encode(clear, "TIFF"),
        "grey_alpha.tif": encode(clear.convert("LA"), "TIFF"),
        "cmyk.tif": encode(Image.merge("CMYK", clear.split()), "TIFF"),
        "palette.tif": encode(image.quantize(200), "TIFF", compression="tiff_lzw"),
        "fax.tif": encode(image.convert("1"), "TIFF", compression="group4"),
        "ycbcr_jpeg.tif": encode(image.convert("YCbCr"), "TIFF", compression="jpeg"),
        "ycbcr.tif": encode(image.convert("YCbCr"), "TIFF", compression="tiff_lzw"),
        "predicted.tif": encode(image, "TIFF", compression="tiff_lzw", tiffinfo={317: 2}),
        "tiles.tif": tiff(noise(width, height, 3), 2, tile=(16, 32)),
        "planes.tif": tiff(noise(width, height, 3), 2, planar=True),
        "tiled_planes.tif": tiff(noise(width, height, 4), 2, 8, ">", (16, 16), True, {338: [2]}),
        "premultiplied.tif": tiff(noise(width, height, 4), 2, tags={338: [1]}),
        "infrared.tif": tiff(noise(width, height, 4), 2, tags={338: [0]}),
        "palette4.tif": tiff(
            noise(width, height, 1, 4), 3, 4, tags={320: noise(48, 1, 1, 16).ravel().tolist()}
        ),
    }
    for compression in ("packbits", "tiff_adobe_deflate", "jpeg"):
        files[f"{compression}.tif"] = encode(image, "TIFF", compression=compression)
    for order, samples in (("<", 1), (">", 1), ("<", 3), (">", 3)):
        pixels = noise(width, height, samples, 16)
        files[f"deep{len(files)}.tif"] = tiff(pixels, 2 if samples == 3 else 1, 16, order)
    for bits in (1, 2, 4, 8):
        for photometric in (0, 1):
            pixels = noise(width, height, 1, bits)
            files[f"grey{bits}_{photometric}.tif"] = tiff(pixels, photometric, bits, tile=(32, 16))
    return files


def gifs(width, height):
    image = scene(width, height).quantize(100)
    plain = encode(image, "GIF", interlace=False, transparency=3)
    frame = plain.index(b"," + struct.pack("<4H", 0, 0, width, height))
    return {
        "plain.gif": plain,
        "interlaced.gif": encode(image, "GIF", interlace=True, comment=b"x" * 300),
        "film.gif": encode(image, "GIF", save_all=True, append_images=[scene(width, height, 1)]),
        "two_colours.gif": encode(image.convert("1"), "GIF"),
        "inset.gif": plain[: frame + 1] + struct.pack("<2H", 3, 2) + plain[frame + 5 :],
    }


def netpbms(width, height):
    def written_out(kind, samples, bits):
        numbers = noise(width, height, samples, bits).ravel().astype(str)
        most = "" if bits == 1 else 2**bits - 1
        gap = "" if bits == 1 else " \r\n"
        return f"P{kind}\n# one\n{width} # two\r{height}\n{most}\n{gap.join(numbers)}\n".encode()

    image, size = scene(width, height), b"%d %d" % (width, height)
    return {
        "raw.ppm": encode(image, "PPM"),
        "raw.pgm": encode(image.convert("L"), "PPM"),
        "raw.pbm": encode(image.convert("1"), "PPM"),
        "deep.ppm": b"P6 %s 1023\n" % size + noise(width, height, 3, 10).astype(">u2").tobytes(),
        "shallow.pgm": b"P5\t%s 7 " % size + noise(width, height, 1, 3).astype("u1").tobytes(),
        "plain.pbm": written_out(1, 1, 1),
        "plain.pgm": written_out(2, 1, 4),
        "plain.pnm": written_out(3, 3, 8),
    }

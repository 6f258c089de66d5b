"""Takes Ogg files apart, and changes their pages."""

import struct


def ogg_pages(content):
    pages = []
    while content:
        size = 27 + content[26] + sum(content[27 : 27 + content[26]])
        pages.append(content[:size])
        content = content[size:]
    return pages


def changed_page(page, offset, content):
    """With the checksum put right."""
    page = bytearray(page)
    page[offset : offset + len(content)] = content
    page[22:26] = bytes(4)
    crc = 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    page[22:26] = struct.pack("<I", crc)
    return page

"""Decodes image files into one array of bytes."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fedtrial.dataset import Array
from fedtrial.errors import InputError, reading

Size = tuple[int, int]  # height and width


def decode(name: Path, content: bytes | None, size: Size | None, grey: bool = False) -> Array:
    """C x H x W, with one channel or three. Without `content`, it reads the file `name`."""
    with (
        reading(name, "an image"),
        Image.open(name if content is None else BytesIO(content)) as file,
    ):
        image = ImageOps.exif_transpose(file) or file
        if image.mode.startswith("I;16") or (image.mode, file.format) == ("I", "PNG"):
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        elif image.mode in ("I", "F"):
            raise InputError("its 32-bit pixels have no fixed range; use fedtrial.save_dataset")
        image = image.convert("L" if grey or image.mode in ("1", "L", "LA") else "RGB")
        if size and size != (image.height, image.width):
            image = image.resize(size[::-1], Image.Resampling.BILINEAR)
        return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def stack(images: Iterable[tuple[Path, Array]], count: int) -> Array:
    """Grey images among coloured ones get three equal channels."""
    pixels, first = np.empty((0, 1, 1, 1), np.uint8), Path()
    for row, (name, image) in enumerate(images):
        if row == 0:
            pixels, first = np.zeros((count, *image.shape), np.uint8), name
        if image.shape[1:] != pixels.shape[2:]:
            raise InputError(
                f"{name} is {image.shape[1]}x{image.shape[2]} pixels, but {first} is "
                f"{pixels.shape[2]}x{pixels.shape[3]}; give --size to resize them all"
            )
        if len(image) > pixels.shape[1]:
            pixels = pixels.repeat(len(image), axis=1)
        pixels[row] = image
    return pixels

"""Images as they come, made upright RGB."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from lautum.support.arrays import Array
from lautum.support.errors import InputError

_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


def read_image(source: Any) -> Image.Image:
    """Return a file, a Pillow image or an array of pixels as an upright RGB image."""
    if isinstance(source, Image.Image):
        return _upright_rgb(source)
    if not isinstance(source, str | os.PathLike):
        return _upright_rgb(_from_array(np.asarray(source)))
    try:
        with Image.open(Path(source)) as image:
            return _upright_rgb(image)
    except _UNREADABLE as error:
        raise _unreadable(source, error) from error


def image_digest(source: Any) -> bytes:
    """Return the SHA-256 of an image's content. A file is not decoded for this."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            raise _unreadable(source, error) from error
    image = read_image(source)
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def has_image_suffix(name: str) -> bool:
    kind = Image.registered_extensions().get(Path(name).suffix.lower())
    return kind in Image.OPEN


def _unreadable(source: Any, error: Exception) -> InputError:
    """Return the error for an image that cannot be read."""
    if isinstance(error, Image.UnidentifiedImageError):
        reason = "it is damaged, or not in a known image format"
    else:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
    return InputError(f"Cannot read the image {source}: {reason}.")


def _from_array(pixels: Array) -> Image.Image:
    """Return the image of an array of pixels, whose channels may come first or last."""
    if pixels.ndim == 3 and pixels.shape[2] > 4 and pixels.shape[0] in (1, 3, 4):
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if not (is_picture and pixels.size and pixels.dtype.kind in "buif"):
        raise InputError(
            "An image must be a file's path, a Pillow image, or an array of (height, width) or "
            f"(height, width, channels) numbers, not {pixels.dtype} of shape {pixels.shape}."
        )
    return Image.fromarray(_eight_bits(pixels))


def _eight_bits(pixels: Array) -> Array:
    """Return the pixels scaled to 0-255.

    Pillow would clip 16-bit scans to white, and fractions to black.
    """
    if pixels.dtype == np.uint8:
        return pixels
    low = pixels.min()
    high = pixels.max()
    if not 0 <= low <= high <= 65535:
        raise InputError(
            f"Pixels must lie between 0 and 1, 255 or 65535, but run from {low:g} to {high:g}. "
            "Give them before any normalisation."
        )
    whites = (1, 255, 4095, 65535) if pixels.dtype.kind in "bf" else (255, 4095, 65535)
    white = next(white for white in whites if high <= white)
    return np.rint(pixels * (255 / white)).astype(np.uint8)


def _upright_rgb(image: Image.Image) -> Image.Image:
    """Return the image in RGB, turned by its EXIF tag, with any transparency laid on white."""
    image = ImageOps.exif_transpose(image)
    if image.mode == "F" or image.mode.startswith("I"):
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")

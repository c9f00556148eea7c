"""Text samples with an attached image."""

from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mda.errors import InputError
from mda.files import expand_user

#: Images are resized to SIDE × SIDE pixels.
SIDE = 32


class IllustratedText(str):
    """A text and its image. Text-only methods treat it as a `str`.

    Parameters
    ----------
    text : str
    pixels : array of shape (32, 32, 3), or one that broadcasts to it
        Red, green and blue, from 0 to 255. `of` reads them from a file.
    """

    pixels: NDArray[np.uint8]

    def __new__(cls, text: str, pixels: ArrayLike = 0) -> Self:
        sample = super().__new__(cls, text)
        sample.pixels = np.full((SIDE, SIDE, 3), pixels, np.uint8)
        return sample

    @classmethod
    def of(cls, text: str, image: str | Path) -> Self:
        """Load `image`, a file in any format that Pillow supports."""
        from PIL import Image, ImageOps

        try:
            with Image.open(expand_user(image)) as file:
                file.draft("RGB", (SIDE, SIDE))  # Decodes a JPEG at a reduced scale.
                rgb_image = ImageOps.exif_transpose(file).convert("RGB")
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"Cannot read the image {image}: {cause}.") from error
        return cls(text, np.asarray(rgb_image.resize((SIDE, SIDE))))

    def __repr__(self) -> str:
        # Corpus.fingerprint hashes this repr, so it must depend on the pixels.
        digest = sha256(self.pixels.tobytes()).hexdigest()[:16]
        return f"<{super().__repr__()} with image {digest}>"

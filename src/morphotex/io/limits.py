"""What is refused from a file's header, before any pixel is decoded."""

from morphotex.errors import ImageError

MAX_PIXELS = 120_000_000
#: A stack is refused without parsing more of its pages than this.
COUNTED_PAGES = 1000


def require_one_plane(columns: int, rows: int, pages: int) -> None:
    """Refuse an image that is too large, or that is a stack or an animation."""
    if columns * rows > MAX_PIXELS:
        raise ImageError(
            f"The image is {columns} x {rows} pixels, past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Cut it into tiles or export it smaller."
        )
    if pages > 1:
        count = f"at least {pages}" if pages == COUNTED_PAGES else pages
        raise ImageError(
            f"The file holds {count} pages or frames, and a sample is one image. "
            "Export one channel or a projection, or each page as a file in a folder named for its patient."
        )

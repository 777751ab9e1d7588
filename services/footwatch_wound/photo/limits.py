"""How large a photo may be, in any format."""

from footwatch_wound.photo.report import UnreadablePhoto

MAX_BYTES = 50_000_000
MAX_PIXELS = 52_000_000
TOO_MANY_PIXELS = f"The photo has over {MAX_PIXELS // 10**6} megapixels. Send a smaller one."


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadablePhoto(TOO_MANY_PIXELS)

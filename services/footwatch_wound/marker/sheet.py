"""The printable sheet of marker cards."""

import io

from PIL import Image, ImageDraw, ImageFont

from footwatch_wound.marker import card

_PX_PER_MM = 20
# Fits inside both A4 and US Letter, so neither needs shrinking.
_PAGE_MM = (200, 265)
_ADVICE = """Footwatch wound marker. Print at 100% ("actual size") on matt white paper.
Check that the bar below is exactly 100 mm long. If not, every size will be wrong.
Cut out a card. Hold it flat beside the wound, level with it and not touching it.
Photograph both squarely from about 25 cm. Use each card once."""


def sheet_pdf() -> bytes:
    page = Image.new("RGB", (_PAGE_MM[0] * _PX_PER_MM, _PAGE_MM[1] * _PX_PER_MM), "white")
    pen = ImageDraw.Draw(page)

    def at(x_mm: float, y_mm: float) -> tuple[int, int]:
        return round(x_mm * _PX_PER_MM), round(y_mm * _PX_PER_MM)

    font = ImageFont.load_default(4.2 * _PX_PER_MM)
    pen.multiline_text(at(8, 8), _ADVICE, "black", font, spacing=2 * _PX_PER_MM)
    pen.rectangle((at(8, 38), at(108, 40)), "black")
    pen.text(at(111, 36.5), "100 mm", "black", font)
    printed = Image.fromarray(card.draw_card(_PX_PER_MM))
    for y in range(50, 250, card.HEIGHT_MM + 5):
        for x in range(8, 190, card.WIDTH_MM + 2):
            page.paste(printed, at(x, y))
            pen.rectangle((at(x, y), at(x + card.WIDTH_MM, y + card.HEIGHT_MM)), None, "silver", 3)
    out = io.BytesIO()
    page.save(out, "PDF", resolution=_PX_PER_MM * 25.4, quality=92, title="Footwatch wound marker")
    return out.getvalue()

"""Photos and thermograms, from the clinic and from home. docs/photos.md describes them."""

from footwatch_care.web.photos import adding, home, home_link, pages, review, thermograms

ROUTES = tuple(part.routes for part in (adding, pages, review, thermograms, home_link, home))

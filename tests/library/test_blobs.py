import io
import struct

import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch.store.geotags import without_location

pillow_heif.register_heif_opener()
XMP = b'<x:xmpmeta><rdf:Description exif:GPSLatitude="51,28.6N"/></x:xmpmeta>'


@pytest.fixture(params=["folder", "fsspec"])
def blobs(request, tmp_path):
    return BlobStore(str(tmp_path) if request.param == "folder" else f"memory://{tmp_path.name}")


def test_a_blob_comes_back_whole_under_one_name(blobs):
    url = blobs.put(b"bytes")
    assert (blobs.get(url), blobs.put(b"bytes")) == (b"bytes", url)


@pytest.mark.parametrize("url", ["urn:footwatch:blob:" + "0" * 64, "urn:footwatch:blob:../secrets"])
def test_only_a_stored_blob_can_be_read(blobs, url):
    blobs.put(b"another")
    with pytest.raises(MissingBlob):
        blobs.get(url)


def located_photo(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Camera"
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (51.0, 28.0, 7919.0)}
    out = io.BytesIO()
    Image.radial_gradient("L").convert("RGB").save(out, kind, exif=exif.tobytes(), xmp=XMP)
    return out.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_stored_photo_keeps_every_pixel_and_loses_its_location(blobs, kind):
    sent = located_photo(kind)
    stored = blobs.get(blobs.put(sent))
    before, after = (Image.open(io.BytesIO(content)) for content in (sent, stored))
    assert before.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert not after.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert struct.pack(">II", 7919, 1) in sent and struct.pack(">II", 7919, 1) not in stored
    assert b"51,28.6N" not in stored
    assert (after.tobytes(), after.getexif()[ExifTags.Base.Make]) == (before.tobytes(), "Camera")


@given(
    st.sampled_from([located_photo("JPEG"), located_photo("PNG")]),
    st.integers(0, 300),
    st.binary(max_size=8),
)
def test_a_damaged_photo_is_stored_without_an_error(photo, at, damage):
    for broken in (photo[:at], photo[:at] + damage + photo[at + len(damage) :]):
        assert len(without_location(broken)) <= len(broken)

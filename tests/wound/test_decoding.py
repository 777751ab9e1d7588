import io
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms
from pydicom import uid

from footwatch_wound.photo.analysis import UnreadablePhoto, overlay
from footwatch_wound.photo.decoding import decode
from footwatch_wound.photo.limits import MAX_BYTES
from tests.wound.files import dicom, saved

PICTURE = np.full((96, 128, 3), (200, 150, 120), np.uint8)
PICTURE[:48, :32] = (160, 30, 40)
FILES = {
    "jpeg": saved(PICTURE),
    "progressive": saved(PICTURE, progressive=True),
    "cmyk": saved(Image.fromarray(PICTURE).convert("CMYK")),
    "png": saved(PICTURE, "PNG"),
    "palette": saved(Image.fromarray(PICTURE).quantize(), "PNG"),
    "alpha": saved(Image.fromarray(PICTURE).convert("RGBA"), "PNG"),
    "webp": saved(PICTURE, "WEBP"),
    "heic": saved(PICTURE, "HEIF"),
    "dicom": dicom(PICTURE),
    "dicom-implicit": dicom(PICTURE, uid.ImplicitVRLittleEndian),
    "dicom-rle": dicom(PICTURE, uid.RLELossless),
    "dicom-jpeg": dicom(PICTURE, uid.JPEGBaseline8Bit),
}


def assert_shows_picture(data):
    photo = decode(data)
    assert (photo.width, photo.height) == (128, 96)
    assert np.abs(photo.picture.astype(int) - PICTURE).mean() < 3


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_picture(kind):
    assert_shows_picture(FILES[kind])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_photo_stored_on_its_side_is_turned_upright(kind, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert_shows_picture(saved(np.rot90(PICTURE, turns), kind, exif=exif.tobytes()))


def test_the_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = (
        srgb.replace(b"rXYZ", b"-XYZ").replace(b"bXYZ", b"rXYZ").replace(b"-XYZ", b"bXYZ")
    )
    assert_shows_picture(saved(PICTURE[..., ::-1], "PNG", icc_profile=red_for_blue))


def test_a_broken_colour_profile_is_read_as_srgb():
    assert_shows_picture(saved(PICTURE, icc_profile=b"not a profile"))


def test_an_overlay_keeps_no_location():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 0.0)
    photo = saved(PICTURE, exif=exif, comment="Ward 4", xmp=b"<x>51.5</x>")
    assert Image.open(io.BytesIO(photo)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    drawn = Image.open(io.BytesIO(overlay(photo, [[(60, 40), (110, 40), (110, 80), (60, 80)]])))
    assert all(key.startswith("jfif") for key in drawn.info)
    red, green, _ = drawn.getpixel((85, 80))
    assert green > red + 30


@pytest.mark.parametrize("kind", FILES)
def test_a_truncated_file_is_refused(kind):
    with pytest.raises(UnreadablePhoto, match=r"cut short|damaged"):
        decode(FILES[kind][: len(FILES[kind]) * 4 // 5])


def png_claiming(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return FILES["png"][:12] + header + struct.pack(">I", zlib.crc32(header)) + FILES["png"][33:]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"", "not a JPEG"),
        (lambda: b"%PDF-1.7 a referral letter", "not a JPEG"),
        (lambda: FILES["jpeg"] + bytes(MAX_BYTES), "over 50 MB"),
        (lambda: png_claiming(8_000), "megapixels"),
        (lambda: png_claiming(60_000), "megapixels"),
        (lambda: dicom(PICTURE, Rows=60_000, Columns=60_000), "megapixels"),
        (lambda: dicom(PICTURE[..., 0]), "colour photograph"),
        (lambda: dicom(PICTURE, NumberOfFrames=2), "several frames"),
        (lambda: dicom(PICTURE, uid.DeflatedExplicitVRLittleEndian), "compression"),
    ],
)
def test_a_wrong_or_huge_file_gets_its_reason(make, reason):
    with pytest.raises(UnreadablePhoto, match=reason):
        decode(make())


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(FILES)),
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=4),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(kind, damage):
    data = bytearray(FILES[kind])
    for position, value in damage:
        data[position % len(data)] = value
    with suppress(UnreadablePhoto):
        assert decode(bytes(data)).picture.shape[2] == 3


def test_the_largest_photo_allowed_is_served_within_the_memory_cap_and_without_torch():
    script = """
import re, sys
from footwatch_wound.photo.analysis import Analyzer
assert Analyzer().analyse(sys.stdin.buffer.read()).width == 8300
assert "torch" not in sys.modules
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""
    photo = saved(Image.new("RGBA", (8300, 6200), "tan"), "WEBP", lossless=True, method=0)
    done = subprocess.run([sys.executable, "-c", script], input=photo, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 1200 * 1024

"""DICOM photographs, and the scale that they state."""

import io

import pydicom
from PIL import Image
from pydicom import encaps, errors, filereader, uid

from footwatch_wound.photo.limits import check_size
from footwatch_wound.photo.report import UnreadablePhoto

_PLAIN = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.RLELossless)
_WRAPPED = (uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless)


def open_dicom(data: bytes) -> tuple[Image.Image, tuple[float, float] | None]:
    try:
        syntax = _transfer_syntax(data)
        dataset = pydicom.dcmread(io.BytesIO(data))
        if (dataset.SamplesPerPixel, dataset.BitsAllocated) != (3, 8):
            raise UnreadablePhoto("The DICOM file is not an 8-bit colour photograph.")
        if int(dataset.get("NumberOfFrames") or 1) > 1:
            raise UnreadablePhoto("The DICOM file holds several frames. Send one photograph.")
        check_size(dataset.Columns, dataset.Rows)
        if syntax in _WRAPPED:
            frame = encaps.get_frame(dataset.PixelData, 0, number_of_frames=1)
            image: Image.Image = Image.open(io.BytesIO(frame), formats=("JPEG", "JPEG2000"))
        else:
            image = Image.fromarray(dataset.pixel_array)
        if "ICCProfile" in dataset:
            image.info["icc_profile"] = dataset.ICCProfile
        image.getexif().clear()  # Spacing describes the stored rows, so they are never turned.
        return image, _pixel_mm(dataset) if image.size == (dataset.Columns, dataset.Rows) else None
    except (AttributeError, TypeError, errors.InvalidDicomError, errors.BytesLengthException) as e:
        raise UnreadablePhoto("The DICOM file is cut short or holds no picture.") from e


def _transfer_syntax(data: bytes) -> uid.UID:
    """Read on its own, because pydicom would inflate a deflated file with no limit."""
    meta = filereader.read_dataset(
        io.BytesIO(data[132:4096]), False, True, stop_when=lambda tag, *_: tag.group != 2
    )
    syntax = uid.UID(meta.TransferSyntaxUID)
    if syntax not in _PLAIN + _WRAPPED:
        raise UnreadablePhoto(
            "The DICOM file's compression is not supported. "
            "Export it uncompressed, or as RLE, baseline JPEG or JPEG 2000."
        )
    return syntax


def _pixel_mm(dataset: pydicom.Dataset) -> tuple[float, float] | None:
    if "PixelSpacing" not in dataset or dataset["PixelSpacing"].VM != 2:
        return None
    down, across = map(float, dataset.PixelSpacing)
    # Converters write 1\1 when they know no scale, and no wound photo is really that coarse.
    return (across, down) if 0 < across < 1 and 0 < down < 1 else None

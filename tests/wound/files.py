"""Pictures saved as cameras and hospital systems save them."""

import io

from PIL import Image
from pydicom import Dataset, encaps, uid
from pydicom.dataset import FileMetaDataset


def saved(picture, kind="JPEG", **options):
    out = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(out, kind, **options)
    return out.getvalue()


def dicom(picture, syntax=uid.ExplicitVRLittleEndian, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.VLPhotographicImageStorage
    dataset.set_pixel_data(picture, "RGB" if picture.ndim == 3 else "MONOCHROME2", 8)
    if syntax == uid.JPEGBaseline8Bit:
        dataset.PixelData = encaps.encapsulate([saved(picture)])
        dataset.PhotometricInterpretation = "YBR_FULL_422"
    elif syntax == uid.RLELossless:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(elements)
    out = io.BytesIO()
    dataset.save_as(out, enforce_file_format=True)
    return out.getvalue()

// Makes a large photo smaller before it is sent, and says that it is on its way.

// The wound service works at up to 1,600 pixels, and halves a photo of this size to just that.
const LONGEST_SIDE = 3200;
const SMALL_ENOUGH = 1_500_000;

// A JPEG's Exif block, which holds the time that it was taken. It is marked as upright, since the
// browser has already turned the pixels.
function uprightExif(bytes) {
  const file = new DataView(bytes);
  for (let at = 2; file.getUint16(at) !== 0xffda; at += 2 + file.getUint16(at + 2)) {
    if (file.getUint16(at) !== 0xffe1 || file.getUint32(at + 4) !== 0x45786966) continue;
    const block = bytes.slice(at, at + 2 + file.getUint16(at + 2));
    const tiff = new DataView(block, 10);
    const little = tiff.getUint16(0) === 0x4949;
    const directory = tiff.getUint32(4, little);
    for (let n = 0; n < tiff.getUint16(directory, little); n++) {
      const tag = directory + 2 + 12 * n;
      if (tiff.getUint16(tag, little) === 0x0112) tiff.setUint16(tag + 8, 1, little);
    }
    return block;
  }
  return "";
}

async function smaller(file) {
  if (file.type !== "image/jpeg" || file.size <= SMALL_ENOUGH) return file;
  const exif = uprightExif(await file.arrayBuffer());
  const picture = await createImageBitmap(file);
  const zoom = Math.min(1, LONGEST_SIDE / Math.max(picture.width, picture.height));
  const canvas = new OffscreenCanvas(Math.round(picture.width * zoom), Math.round(picture.height * zoom));
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  const jpeg = await canvas.convertToBlob({ type: file.type, quality: 0.9 });
  const made = new File([jpeg.slice(0, 2), exif, jpeg.slice(2)], file.name, { type: file.type });
  return made.size < file.size ? made : file;
}

const chooser = document.querySelector("[data-shrink]");
const sending = document.querySelector("#sending");
addEventListener("pageshow", () => (sending.textContent = ""));
let working = null;
const shrink = async () => {
  const chosen = chooser.files[0];
  const file = chosen && (await smaller(chosen).catch(() => chosen));
  if (chooser.files[0] !== chosen) return;
  // A proxy on the way may refuse a large upload, and the patient's answers with it.
  const tooLarge = file?.size > Number(chooser.dataset.shrink);
  const kept = new DataTransfer();
  if (file && !tooLarge) kept.items.add(file);
  chooser.files = kept.files;
  document.querySelector("#too-large").hidden = !tooLarge;
};
chooser.addEventListener("change", () => {
  const job = (working = shrink().finally(() => working === job && (working = null)));
});
chooser.form.addEventListener("submit", (event) => {
  sending.textContent = "Sending. Please wait.";
  if (!working) return;
  event.preventDefault();
  working.finally(() => setTimeout(() => chooser.form.requestSubmit(event.submitter)));
});

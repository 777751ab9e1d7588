// The pages about photos work without this, apart from drawing on one.

// Making a large photo smaller before it is sent.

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
if (chooser) {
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
    if (!working) return;
    event.preventDefault();
    working.finally(() => setTimeout(() => chooser.form.requestSubmit(event.submitter)));
  });
}

// Drawing outlines, and marking a ruler. Each tool keeps its points in the field that it names.

const canvas = document.querySelector("[data-taps]");
if (canvas) {
  const { elements } = canvas.closest("form");
  const tool = document.querySelector("[data-tool]");
  const pointsOf = (name) => elements[name].value.match(/\S+ \S+/g) ?? [];
  const path = (kind, d) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
    made.setAttribute("class", kind);
    made.setAttribute("d", d);
    return made;
  };
  const show = (points = pointsOf(tool.value)) => {
    elements[tool.value].value = points.join(" ");
    const drawn = [...tool.options].filter(({ value }) => elements[value].value);
    const paths = drawn.flatMap(({ value }) => {
      const kind = value === "ruler" ? "ruler" : "";
      const taps = pointsOf(value);
      return [path(kind, `M${taps.join("L")}Z`), path(`${kind} taps`, `M${taps.join("h0M")}h0`)];
    });
    canvas.querySelector("svg").replaceChildren(...paths);
    document.querySelector("[data-advice]").textContent =
      tool.value === "ruler"
        ? `${points.length} of 2 marks. Then enter the distance between them, under Scale.`
        : `${points.length} points. Tap around the wound's edge, in one direction.`;
  };
  canvas.addEventListener("click", (event) => {
    const box = canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    const point = shares.map((share) => Math.min(1, Math.max(0, share)).toFixed(4)).join(" ");
    const before = pointsOf(tool.value);
    show(tool.value === "ruler" && before.length === 2 ? [point] : [...before, point]);
  });
  tool.addEventListener("change", () => show());
  document.querySelector("[data-undo]").addEventListener("click", () => show(pointsOf(tool.value).slice(0, -1)));
  document.querySelector("[data-clear]").addEventListener("click", () => show([]));
  document.querySelector("[data-zoom]").addEventListener("click", ({ target }) => {
    const view = canvas.parentElement;
    const across = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const down = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    target.setAttribute("aria-pressed", canvas.classList.toggle("zoomed"));
    view.scrollTo(across * view.scrollWidth - view.clientWidth / 2, down * view.scrollHeight - view.clientHeight / 2);
  });
  // After a refusal, the tool is the one whose points were refused.
  const refused = [...tool.options].find(({ value }) => document.getElementById(`${value}-problems`));
  if (refused) refused.selected = true;
  tool.closest(".tools").hidden = false;
  show();
}

// Copying the home link. A browser offers its clipboard only to a secure page.

const copy = document.querySelector("[data-copy]");
if (copy && navigator.clipboard) {
  const link = document.querySelector("#link");
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    link.select();
    await navigator.clipboard.writeText(link.value);
    document.querySelector("#copied").textContent = "Copied.";
  });
}

if (document.querySelector("[data-waiting]")) setTimeout(() => location.reload(), 3000);

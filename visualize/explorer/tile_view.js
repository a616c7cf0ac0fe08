
// The reader's own tile and descriptor: where each element lies, and which ones the MMAs would misread.

const COLORS = { "K-major": ["#dbebf4", "#61a8cf"], "MN-major": ["#dbf1eb", "#61c3a8"] };
const MISREAD = "#e8935a";

let tile = null;
let own = {};
let misread = []; // chunks
let pointed = { row: 9, col: 3 };

const wholeTile = () => ({ row: 0, col: 0, rows: tile.rows, cols: tile.cols });
const chunksOf = (region) => pieces(region, 1, CHUNK_BYTES / tile.bytes);
const atomOf = ({ row, col }) =>
  ({ row: row - (row % tile.atomRows), col: col - (col % tile.atomCols), rows: tile.atomRows, cols: tile.atomCols });
const named = (element) => (element ? `row ${element.row}, column ${element.col}` : "bytes outside the tile");

function drawTile(number, descriptor) {
  const [pale, dark] = COLORS[tile.major];
  const draw = surface("tile-picture", tile.cols, tile.rows);
  draw.fill([wholeTile()], pale);
  draw.fill([tile.region(number)], dark);
  draw.fill(misread, MISREAD);
  if (tile.rows <= 64) draw.outline(chunksOf(wholeTile()), "#ffffff", 0.6);
  draw.outline(pieces(wholeTile(), tile.atomRows, tile.atomCols), GREY, 1);
  draw.outline([tile.region(number)], INK, 2);
  draw.outline([atomOf(pointed)], YELLOW, 4);
  draw.fill([{ ...pointed, rows: 1, cols: 1 }], INK);
  const fetched = tile.elementAt(tile.fetchedAddress(pointed, own));
  if (fetched) draw.outline([{ ...fetched, rows: 1, cols: 1 }], INK, 2);
  const at = (offset) => tile.elementAt(swizzled(tile.swizzle, descriptor.start + offset));
  if (!at(0)) return;
  if (tile.usesSbo && at(descriptor.sbo)) draw.arrow(at(0), at(descriptor.sbo), false);
  if (tile.usesLbo && at(descriptor.lbo)) draw.arrow(at(0), at(descriptor.lbo), true);
  draw.dot(at(0));
}

function drawMemory(number) {
  const [pale, dark] = COLORS[tile.major];
  const whole = { row: 0, col: 0, rows: tile.size / LINE_BYTES, cols: LINE_BYTES };
  const place = (address, bytes) =>
    ({ row: quotient(address - tile.start, LINE_BYTES), col: address % LINE_BYTES, rows: 1, cols: bytes });
  const reads = chunksOf(tile.region(number)).map((chunk) => tile.fetchedAddress(chunk, own));
  const draw = surface("memory", LINE_BYTES, whole.rows);
  draw.fill([whole], pale);
  draw.fill(reads.filter((address) => tile.elementAt(address)).map((address) => place(address, CHUNK_BYTES)), dark);
  draw.fill(chunksOf(atomOf(pointed)).map((chunk) => place(tile.addressOf(chunk), CHUNK_BYTES)), YELLOW + "99");
  if (whole.rows <= 128) draw.outline(pieces(whole, 1, CHUNK_BYTES), "#ffffff", 0.5);
  draw.outline([whole], GREY, 1);
  draw.outline([place(tile.addressOf(pointed), tile.bytes)], INK, 3);
}

function pointAt({ row, col }) {
  const clamp = (value, count) => Math.min(Math.max(value, 0), count - 1);
  pointed = { row: clamp(row, tile.rows), col: clamp(col, tile.cols) };
  const number = Number(byId("step").value);
  const descriptor = tile.descriptor(number, own);
  const address = tile.addressOf(pointed);
  const fetched = tile.fetchedAddress(pointed, own);
  const atom = atomOf(pointed);
  show("step-number", number);
  show("element", named(pointed));
  show("atom", `${quotient(address - tile.start, tile.atomBytes)}: ${atom.rows} × ${atom.cols} at ${tile.addressOf(atom)}`);
  show("address", address);
  show("bank", quotient(address, 4) % 32);
  show("reader", tile.stepOf(pointed));
  show("fetched", fetched === address ? "this element" : `${named(tile.elementAt(fetched))}, at ${fetched}`);
  show("start", descriptor.start);
  show("sbo", tile.usesSbo ? descriptor.sbo : "ignored");
  show("lbo", tile.usesLbo ? descriptor.lbo : "ignored");
  show("bits", encodeDescriptor(descriptor));
  show("copies", `${tile.boxes.count} of ${tile.boxes.rows} × ${tile.atomCols}`);
  drawTile(number, descriptor);
  drawMemory(number);
}

/** A field that is filled in overrides the same field of the pasted descriptor. */
function readOwnValues() {
  const bits = typedBits("own-bits", "Descriptor");
  const values = bits === null ? {} : decodeDescriptor(bits);
  for (const [key, name] of [["lbo", "LBO"], ["sbo", "SBO"], ["step", "Step"]]) {
    values[key] = typedNumber(`own-${key}`, name) ?? values[key];
  }
  values.swizzle = byId("own-swizzle").value || values.swizzle;
  return values;
}

function verdict() {
  if (Object.values(own).every((value) => value === undefined)) return "Give your own values to see what they would read.";
  if (misread.length === 0) return "Your values fit: every MMA reads the elements that it should.";
  const right = { ...tile.descriptor(0), step: tile.steps > 1 ? tile.descriptor(1).start - tile.start : own.step };
  const fields = { start: "start", lbo: tile.usesLbo && "LBO", sbo: tile.usesSbo && "SBO", step: "step", swizzle: "swizzle", baseOffset: "base offset" };
  const fixes = Object.entries(fields).filter(([key, name]) => name && own[key] !== undefined && own[key] !== right[key]);
  const count = (misread.length * CHUNK_BYTES) / tile.bytes;
  return `${count} of ${tile.rows * tile.cols} elements are misread. The tile needs ` +
    `${fixes.map(([key, name]) => `${name} ${right[key]}`).join(", ")}.`;
}

/** Only a transposed 4-byte operand takes the swizzle with 32-byte atoms, and it takes no other. */
function offerSwizzles() {
  const isTransposedTf32 = byId("major").value === "MN-major" && byId("bytes").value === "4";
  const names = Object.keys(SWIZZLES).filter((name) => (SWIZZLES[name].rows === 4) === isTransposedTf32);
  const chosen = names.includes(byId("swizzle").value) ? byId("swizzle").value : names.at(-1);
  byId("swizzle").replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function readTile() {
  show("verdict", "");
  reportingTo("tile-problem", () => {
    const values = readOwnValues();
    const swizzle = byId("swizzle").value;
    const first = values.start ?? 0;
    tile = new Tile({
      major: byId("major").value,
      order: byId("order").value,
      swizzle,
      bytes: Number(byId("bytes").value),
      rows: typedNumber("rows", "Rows"),
      cols: typedNumber("cols", "Columns"),
      start: typedNumber("tile-start", "Address") ?? first - (first % patternBytes(swizzle)),
    });
    own = values;
    misread = chunksOf(wholeTile()).filter((chunk) => tile.fetchedAddress(chunk, own) !== tile.addressOf(chunk));
    show("verdict", verdict());
    show("tile-heading", `The tile: ${tile.rows} rows × ${tile.cols} columns, summed over its ${tile.isKMajor ? "columns" : "rows"}`);
    byId("step").max = tile.steps - 1;
    pointAt(pointed);
  });
  byId("tile-panels").classList.toggle("stale", byId("tile-problem").textContent !== "");
}

function setUpTile() {
  byId("own-swizzle").append(...Object.keys(SWIZZLES).map((name) => new Option(name)));
  for (const id of ["major", "bytes"]) byId(id).addEventListener("input", offerSwizzles);
  byId("tile-form").addEventListener("input", readTile);
  byId("step").addEventListener("input", () => pointAt(pointed));
  for (const kind of ["pointermove", "pointerdown"]) {
    byId("tile-picture").addEventListener(kind, (event) => pointAt(cellUnder(event, tile.cols, tile.rows)));
    byId("memory").addEventListener(kind, (event) => {
      const { row, col } = cellUnder(event, LINE_BYTES, tile.size / LINE_BYTES);
      pointAt(tile.elementAt(tile.start + row * LINE_BYTES + col));
    });
  }
  byId("tile-picture").addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    pointAt({ row: pointed.row + move[0], col: pointed.col + move[1] });
  });
  offerSwizzles();
  readTile();
}

setUpTile();

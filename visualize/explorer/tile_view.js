"use strict";

const INK = "#1b1f24";
const YELLOW = "#f0e442";
const COLORS = { "K-major": ["#dbebf4", "#61a8cf"], "MN-major": ["#dbf1eb", "#61c3a8"] };
const TYPES = { 1: "FP8 or INT8", 2: "BF16 or FP16", 4: "TF32" };
const LINE_BYTES = MODEL.banks.length;

const byId = (id) => document.getElementById(id);
const show = (id, text) => { byId(id).textContent = text; };

let tile = null;
let pointed = { row: 9, col: 3 };

// ---- Looking things up in the model's tables

const chunkCols = () => MODEL.chunkBytes / tile.bytes;

function addressOf({ row, col }) {
  const index = row * tile.cols + col;
  return tile.chunks[Math.floor(index / chunkCols())] * MODEL.chunkBytes + (index % chunkCols()) * tile.bytes;
}

function elementAt(address) {
  const chunk = tile.chunks.indexOf(Math.floor(address / MODEL.chunkBytes));
  const index = chunk * chunkCols() + Math.floor((address % MODEL.chunkBytes) / tile.bytes);
  return { row: Math.floor(index / tile.cols), col: index % tile.cols };
}

const contains = (region, { row, col }) =>
  row >= region.row && row < region.row + region.rows && col >= region.col && col < region.col + region.cols;

const atomOf = ({ row, col }) =>
  ({ row: row - (row % tile.atomRows), col: col - (col % tile.atomCols), rows: tile.atomRows, cols: tile.atomCols });

// ---- Drawing

/** An <svg> emptied, with a unit that is one of `across` by `down` cells. */
function surface(id, across, down) {
  const svg = byId(id);
  const { width, height } = svg.viewBox.baseVal;
  const [w, h] = [width / across, height / down];
  const add = (tag, attributes) => {
    const node = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    svg.append(node);
  };
  const boxPath = ({ row, col, rows, cols }) => `M${col * w} ${row * h}h${cols * w}v${rows * h}h${-cols * w}z`;
  svg.replaceChildren();
  return {
    fill: (regions, fill) => add("path", { d: regions.map(boxPath).join(""), fill }),
    outline: (regions, stroke, width) =>
      add("path", { d: regions.map(boxPath).join(""), fill: "none", stroke, "stroke-width": width }),
    dot: ({ row, col }) =>
      add("circle", { cx: col * w + 7, cy: row * h + 7, r: 6, fill: YELLOW, stroke: INK, "stroke-width": 1.5 }),
    arrow(from, to, dashed) {
      const [x1, y1, x2, y2] = [from.col * w + 7, from.row * h + 7, to.col * w + 7, to.row * h + 7];
      const turn = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
      add("line", { x1, y1, x2, y2, stroke: INK, "stroke-width": 2.2, "stroke-dasharray": dashed ? "5 4" : "none" });
      add("path", { d: "M3 0l-12 5v-10z", fill: INK, transform: `translate(${x2} ${y2})rotate(${turn})` });
    },
  };
}

/** A region cut into pieces of one size. */
function pieces(region, rows, cols) {
  const found = [];
  for (let row = region.row; row < region.row + region.rows; row += rows) {
    for (let col = region.col; col < region.col + region.cols; col += cols) found.push({ row, col, rows, cols });
  }
  return found;
}

function drawTile(step) {
  const [pale, dark] = COLORS[tile.major];
  const whole = { row: 0, col: 0, rows: tile.rows, cols: tile.cols };
  const draw = surface("tile", tile.cols, tile.rows);
  draw.fill([whole], pale);
  draw.fill([step], dark);
  draw.fill([atomOf(pointed)], YELLOW + "99");
  draw.outline(pieces(whole, 1, chunkCols()), "#ffffff", 0.6);
  draw.outline(pieces(whole, tile.atomRows, tile.atomCols), "#57606a", 1);
  draw.fill([{ ...pointed, rows: 1, cols: 1 }], INK);
  const start = elementAt(step.start);
  if (step.sbo !== null) draw.arrow(start, elementAt(step.start + step.sbo), false);
  if (step.lbo !== null) draw.arrow(start, elementAt(step.start + step.lbo), true);
  draw.dot(start);
}

const memoryLines = () => (tile.chunks.length * MODEL.chunkBytes) / LINE_BYTES;

function drawMemory(step) {
  const [pale, dark] = COLORS[tile.major];
  const whole = { row: 0, col: 0, rows: memoryLines(), cols: LINE_BYTES };
  const place = (element, bytes) => {
    const address = addressOf(element);
    return { row: Math.floor(address / LINE_BYTES), col: address % LINE_BYTES, rows: 1, cols: bytes };
  };
  const chunksOf = (region) => pieces(region, 1, chunkCols()).map((chunk) => place(chunk, MODEL.chunkBytes));
  const draw = surface("memory", LINE_BYTES, whole.rows);
  draw.fill([whole], pale);
  draw.fill(chunksOf(step), dark);
  draw.fill(chunksOf(atomOf(pointed)), YELLOW + "99");
  draw.outline(pieces(whole, 1, MODEL.chunkBytes), "#ffffff", 0.5);
  draw.outline([whole], "#57606a", 1);
  draw.outline([place(pointed, tile.bytes)], INK, 3);
}

function update() {
  const number = Number(byId("step").value);
  const step = tile.steps[number];
  const address = addressOf(pointed);
  const atom = atomOf(pointed);
  show("step-number", number);
  show("element", `row ${pointed.row}, column ${pointed.col}`);
  show("atom", `${Math.floor(address / tile.atomBytes)}: ${atom.rows} × ${atom.cols} at ${addressOf(atom)}`);
  show("address", address);
  show("bank", MODEL.banks[address % LINE_BYTES]);
  show("reader", tile.steps.findIndex((each) => contains(each, pointed)));
  show("start", step.start);
  show("sbo", step.sbo ?? "ignored");
  show("lbo", step.lbo ?? "ignored");
  show("bits", step.bits);
  show("copies", tile.copies);
  drawTile(step);
  drawMemory(step);
}

// ---- Controls

/** Each menu offers only what the hardware allows with the choices before it. */
function chooseTile() {
  let candidates = MODEL.tiles;
  for (const key of ["major", "bytes", "swizzle"]) {
    const menu = byId(key);
    const values = [...new Set(candidates.map((each) => String(each[key])))];
    const fallback = values.includes("128B") ? "128B" : values[0];
    const chosen = values.includes(menu.value) ? menu.value : fallback;
    menu.replaceChildren(...values.map((value) => new Option(TYPES[value] ?? value, value)));
    menu.value = chosen;
    candidates = candidates.filter((each) => String(each[key]) === chosen);
  }
  [tile] = candidates;
  const summed = tile.major === "K-major" ? "columns" : "rows";
  show("tile-heading", `The tile: ${tile.rows} rows × ${tile.cols} columns, summed over its ${summed}`);
  byId("step").max = tile.steps.length - 1;
  pointAt(pointed);
}

function pointAt({ row, col }) {
  const clamp = (value, count) => Math.min(Math.max(value, 0), count - 1);
  pointed = { row: clamp(row, tile.rows), col: clamp(col, tile.cols) };
  update();
}

function cellUnder(event, across, down) {
  const box = event.currentTarget.getBoundingClientRect();
  const index = (offset, length, count) => Math.min(Math.max(Math.floor((offset / length) * count), 0), count - 1);
  return { row: index(event.clientY - box.top, box.height, down), col: index(event.clientX - box.left, box.width, across) };
}

function setUpLayout() {
  for (const key of ["major", "bytes", "swizzle"]) byId(key).addEventListener("change", chooseTile);
  byId("step").addEventListener("input", update);
  for (const kind of ["pointermove", "pointerdown"]) {
    byId("tile").addEventListener(kind, (event) => pointAt(cellUnder(event, tile.cols, tile.rows)));
    byId("memory").addEventListener(kind, (event) => {
      const { row, col } = cellUnder(event, LINE_BYTES, memoryLines());
      pointAt(elementAt(row * LINE_BYTES + col));
    });
  }
  byId("tile").addEventListener("keydown", (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    pointAt({ row: pointed.row + move[0], col: pointed.col + move[1] });
  });
  chooseTile();
}

function setUpViews() {
  const buttons = [...document.querySelectorAll("#views button")];
  const figures = [...document.querySelectorAll("#views figure")];
  const choose = (chosen) => {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
    figures.forEach((figure, i) => { figure.hidden = i !== chosen; });
  };
  buttons.forEach((button, i) => {
    button.addEventListener("click", () => choose(i));
    button.addEventListener("keydown", (event) => {
      const neighbour = buttons[i + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
      neighbour?.focus();
      neighbour?.click();
    });
  });
  byId("views").hidden = buttons.length === 0;
  choose(0);
}

setUpLayout();
setUpViews();

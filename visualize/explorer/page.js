// What the views share, and the tabs that lead to them.

const INK = "#1b1f24";
const GREY = "#57606a";
const YELLOW = "#f0e442";

const byId = (id) => document.getElementById(id);
const show = (id, text) => { byId(id).textContent = text; };

/** Something that the reader typed and that cannot be used. */
class InputError extends Error {}

/** A number as it is written in C: 1024, 0x400, 1'024u. Null for an empty field. */
function typedBits(id, name) {
  const text = byId(id).value.trim();
  if (text === "") return null;
  const literal = text.toLowerCase().replace(/[\s_',`;]/g, "").replace(/[ul]+$/, "");
  if (!/^(0x[0-9a-f]+|0b[01]+|\d+)$/.test(literal)) {
    throw new InputError(`${name}: "${text}" is not a number; write it as 1024 or 0x400`);
  }
  return BigInt(literal);
}

function typedNumber(id, name) {
  const bits = typedBits(id, name);
  if (bits >= 2n ** 32n) throw new InputError(`${name} does not fit in 32 bits`);
  return bits === null ? null : Number(bits);
}

/** Runs `action`, and shows in the element `id` what was wrong with the reader's input, if anything. */
function reportingTo(id, action) {
  show(id, "");
  try {
    action();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    show(id, error.message);
  }
}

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

function cellUnder(event, across, down) {
  const box = event.currentTarget.getBoundingClientRect();
  const index = (offset, length, count) => Math.min(Math.max(Math.floor((offset / length) * count), 0), count - 1);
  return { row: index(event.clientY - box.top, box.height, down), col: index(event.clientX - box.left, box.width, across) };
}

function setUpViews() {
  const buttons = [...document.querySelectorAll("#figures-tab button")];
  const figures = [...document.querySelectorAll("#figures-tab figure")];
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
  if (buttons.length === 0) document.querySelector('#tabs a[href="#figures"]').remove();
  choose(0);
}

function showTab() {
  const links = [...document.querySelectorAll("#tabs a")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.setAttribute("aria-current", link === chosen);
  for (const section of document.querySelectorAll("section")) section.hidden = `#${section.id}` !== `${chosen.hash}-tab`;
}

setUpViews();
showTab();
addEventListener("hashchange", showTab);
document.body.classList.toggle("embedded", parent !== window);

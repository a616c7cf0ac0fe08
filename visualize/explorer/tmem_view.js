
// One tcgen05.ld, a register at a time: which cell of tensor memory each thread gets.

const WARP_LANES = 32;
const TMEM_LANES = 128;
const TMEM_COLUMNS = 512;
const SHOWN_COLUMNS = 64;

function drawQuarter(cellsOf, registers, chosen, firstLane, firstColumn) {
  const table = byId("tmem-cells");
  const columns = Math.max(16, ...cellsOf(registers - 1).map(({ col }) => col - firstColumn + 1));
  table.replaceChildren();
  const addRow = (heading, texts) => {
    const row = table.insertRow();
    for (const text of [heading, ...texts]) row.insertCell().textContent = text;
  };
  addRow("", Array.from({ length: columns }, (_, i) => firstColumn + i));
  for (let lane = 0; lane < WARP_LANES; lane++) addRow(`lane ${firstLane + lane}`, Array(columns).fill(""));
  for (let register = 0; register < registers; register++) {
    cellsOf(register).forEach(({ row, col }, thread) => {
      const cell = table.rows[row - firstLane + 1].cells[col - firstColumn + 1];
      cell.textContent = thread;
      cell.className = register === chosen ? "now" : "loaded";
    });
  }
}

function showLoad() {
  const shape = TMEM_SHAPES[byId("tmem-shape").value];
  const registers = shape.registers * Number(byId("tmem-repeat").value);
  const warp = typedNumber("tmem-warp", "Warp") ?? 0;
  const address = typedNumber("tmem-address", "Address") ?? 0;
  const [lane, column] = [address >>> 16, address & 0xffff];
  const firstLane = (warp % 4) * WARP_LANES;
  const cellsOf = (register) => shape.cells.slice(register * WARP_LANES, (register + 1) * WARP_LANES)
    .map(([down, across]) => ({ row: firstLane + (lane % WARP_LANES) + down, col: column + across, rows: 1, cols: 1 }));
  const all = Array.from({ length: registers }, (_, register) => cellsOf(register)).flat();
  const [lastLane, lastColumn] = ["row", "col"].map((key) => Math.max(...all.map((cell) => cell[key])));
  const shapeLanes = parseInt(byId("tmem-shape").value, 10);
  if (lane >= TMEM_LANES) throw new InputError(`the address names lane ${lane}, and there are ${TMEM_LANES}`);
  if (lane % shapeLanes) throw new InputError(`this shape takes ${shapeLanes} lanes, so the address's lane must be a multiple of that, not ${lane}`);
  if (lastColumn >= TMEM_COLUMNS) throw new InputError(`the load reaches column ${lastColumn}, and there are ${TMEM_COLUMNS}`);

  byId("tmem-register").max = registers - 1;
  const chosen = Number(byId("tmem-register").value);
  show("tmem-register-number", chosen);
  show("tmem-instruction", `tcgen05.ld.sync.aligned.${byId("tmem-shape").value}.x${byId("tmem-repeat").value}.b32`);
  const elsewhere = lane - (lane % WARP_LANES) !== firstLane;
  show("tmem-reach", `Warp ${warp} loads lanes ${all[0].row} to ${lastLane}, columns ${column} to ${lastColumn}.` +
    (elsewhere ? ` The address says lane ${lane}, but a warp reaches its own quarter whatever the address says.` : ""));
  const draw = surface("tmem-whole", TMEM_COLUMNS, TMEM_LANES);
  const whole = { row: 0, col: 0, rows: TMEM_LANES, cols: TMEM_COLUMNS };
  draw.fill([{ ...whole, row: firstLane, rows: WARP_LANES }], "#dbebf4");
  draw.fill(all, "#0072b2");
  draw.fill(cellsOf(chosen), YELLOW);
  draw.outline(pieces(whole, WARP_LANES, SHOWN_COLUMNS), GREY, 0.7);
  drawQuarter(cellsOf, registers, chosen, firstLane, column);
}

function readLoad() {
  reportingTo("tmem-problem", showLoad);
  byId("tmem-panels").classList.toggle("stale", byId("tmem-problem").textContent !== "");
}

byId("tmem-shape").append(...Object.keys(TMEM_SHAPES).map((name) => new Option(name)));
byId("tmem-form").addEventListener("input", readLoad);
readLoad();

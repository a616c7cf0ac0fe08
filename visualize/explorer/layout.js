
// A tile's copies and an MMA's reads, as sim/layout computes them. A test holds the two against each other.

const CHUNK_BYTES = 16;
const LINE_BYTES = 128;
const STEP_BYTES = 32; // of each row along K, in one MMA
const DESCRIPTOR_RANGE = 1 << 18;

/** `span` is an atom's width in bytes, and `code` the descriptor's number for the mode. */
const SWIZZLES = {
  none: { span: 16, rows: 8, code: 0 },
  "32B": { span: 32, rows: 8, code: 6 },
  "64B": { span: 64, rows: 8, code: 4 },
  "128B": { span: 128, rows: 8, code: 2 },
  "128B_ATOM_32B": { span: 128, rows: 4, code: 1 },
};

const quotient = (a, b) => Math.floor(a / b);

function swizzled(swizzle, address) {
  const { span, rows } = SWIZZLES[swizzle];
  const line = address >> 7;
  return address ^ (rows === 4 ? (line & 3) << 5 : (line & (span / CHUNK_BYTES - 1)) << 4);
}

const patternBytes = (swizzle) => SWIZZLES[swizzle].span * SWIZZLES[swizzle].rows;

/** Where an MMA reads its element (mn, k). */
function operandAddress(descriptor, major, bytes, mn, k) {
  const { start, lbo, sbo, swizzle, baseOffset = 0 } = descriptor;
  const { span, rows } = SWIZZLES[swizzle];
  const [row, byte] = major === "K-major" ? [mn, k * bytes] : [k, mn * bytes];
  const [down, across] = major === "MN-major" && swizzle === "none" ? [lbo, sbo] : [sbo, lbo];
  const offset = major === "K-major" && swizzle !== "none"
    ? quotient(row, 8) * down + (row % 8) * span + byte
    : quotient(row, rows) * down + (row % rows) * span + quotient(byte, span) * across + (byte % span);
  return swizzled(swizzle, start + offset - baseOffset * LINE_BYTES) + baseOffset * LINE_BYTES;
}

function encodeDescriptor({ start, lbo, sbo, swizzle, baseOffset = 0 }) {
  const fields = [[start >> 4, 0], [lbo >> 4, 16], [sbo >> 4, 32], [1, 46], [baseOffset, 49], [SWIZZLES[swizzle].code, 61]];
  const bits = fields.reduce((sum, [value, low]) => sum | (BigInt(value) << BigInt(low)), 0n);
  return `0x${bits.toString(16).padStart(16, "0")}`;
}

function decodeDescriptor(bits) {
  if (bits >> 64n) throw new InputError("a descriptor has 64 bits, and this has more");
  const field = (low, width) => Number(BigInt.asUintN(width, bits >> BigInt(low)));
  if (field(46, 3) !== 1) throw new InputError(`bits 46 to 48 of a tcgen05 descriptor must hold 1, not ${field(46, 3)}`);
  const swizzle = Object.keys(SWIZZLES).find((name) => SWIZZLES[name].code === field(61, 3));
  if (!swizzle) throw new InputError(`${field(61, 3)} is no swizzle of a descriptor: 0 is none, 2 is 128B, 4 is 64B, 6 is 32B`);
  return { start: field(0, 14) << 4, lbo: field(16, 14) << 4, sbo: field(32, 14) << 4, baseOffset: field(49, 3), swizzle };
}

/** A row-major tile, as its copies lay it out in shared memory. */
class Tile {
  constructor({ major, swizzle, order, rows, cols, bytes, start }) {
    Object.assign(this, { major, swizzle, rows, cols, bytes, start });
    this.span = SWIZZLES[swizzle].span;
    this.atomRows = SWIZZLES[swizzle].rows;
    this.atomCols = this.span / bytes;
    this.atomBytes = patternBytes(swizzle);
    this.size = rows * cols * bytes;
    this.stepElements = STEP_BYTES / bytes;
    this.isKMajor = major === "K-major";
    this.check();
    this.down = order === "down" ? this.atomBytes : (cols / this.atomCols) * this.atomBytes;
    this.across = order === "down" ? (rows / this.atomRows) * this.atomBytes : this.atomBytes;
    this.steps = (this.isKMajor ? cols : rows) / this.stepElements;
    const plain = swizzle === "none";
    this.usesLbo = plain || (!this.isKMajor && cols > this.atomCols);
    this.usesSbo = this.isKMajor ? rows > 8 : plain ? cols > this.atomCols : this.stepElements > this.atomRows;
  }

  check() {
    if (this.start + this.size > DESCRIPTOR_RANGE) throw new InputError("the tile ends past the 256 KiB that a descriptor can reach");
    const why = `an atom is ${this.atomRows} × ${this.atomCols}, and an MMA takes ${this.stepElements} along K`;
    const units = this.isKMajor
      ? { rows: this.atomRows, cols: Math.max(this.atomCols, this.stepElements) }
      : { rows: this.stepElements, cols: this.atomCols };
    for (const [key, name] of [["rows", "rows"], ["cols", "columns"]]) {
      if (!this[key] || this[key] % units[key]) throw new InputError(`the ${name} must be a positive multiple of ${units[key]}: ${why}`);
    }
    if (this.start % this.atomBytes) throw new InputError(`the tile's address must be a multiple of ${this.atomBytes}`);
  }

  get boxes() {
    let rows = this.down === this.atomBytes ? Math.min(this.rows, 256) : this.atomRows;
    while (this.rows % rows) rows -= this.atomRows;
    return { rows, count: (this.rows / rows) * (this.cols / this.atomCols) };
  }

  unswizzledAddress({ row, col }) {
    return this.start + quotient(row, this.atomRows) * this.down + quotient(col, this.atomCols) * this.across +
      (row % this.atomRows) * this.span + (col % this.atomCols) * this.bytes;
  }

  addressOf(element) { return swizzled(this.swizzle, this.unswizzledAddress(element)); }

  /** Null outside the tile. */
  elementAt(address) {
    const offset = swizzled(this.swizzle, address) - this.start;
    if (offset < 0 || offset >= this.size) return null;
    return {
      row: (quotient(offset, this.down) % (this.rows / this.atomRows)) * this.atomRows + quotient(offset % this.atomBytes, this.span),
      col: (quotient(offset, this.across) % (this.cols / this.atomCols)) * this.atomCols + quotient(offset % this.span, this.bytes),
    };
  }

  /** What an MMA should read. */
  region(step) {
    const [first, count] = [step * this.stepElements, this.stepElements];
    return this.isKMajor ? { row: 0, col: first, rows: this.rows, cols: count } : { row: first, col: 0, rows: count, cols: this.cols };
  }

  stepOf({ row, col }) { return quotient(this.isKMajor ? col : row, this.stepElements); }

  /** One MMA's descriptor. Whatever `own` leaves out is taken to be right; `own.start` is that of the first MMA. */
  descriptor(step, own = {}) {
    const startOf = (number) => this.unswizzledAddress(this.region(number));
    const inRun = this.isKMajor && this.atomCols > this.stepElements ? step % (this.atomCols / this.stepElements) : step;
    const [sbo, lbo] = !this.isKMajor && this.swizzle === "none" ? [this.across, this.down] : [this.down, this.across];
    const cut = (value) => value & (DESCRIPTOR_RANGE - CHUNK_BYTES);
    return {
      start: cut((own.start ?? this.start) + startOf(step - inRun) - this.start + inRun * (own.step ?? startOf(1) - this.start)),
      lbo: cut(own.lbo ?? (this.usesLbo ? lbo : 0)),
      sbo: cut(own.sbo ?? (this.usesSbo ? sbo : 0)),
      swizzle: own.swizzle ?? this.swizzle,
      baseOffset: own.baseOffset ?? 0,
    };
  }

  /** The address that an MMA with these values reads when it wants this element. */
  fetchedAddress(element, own) {
    const [mn, k] = this.isKMajor ? [element.row, element.col] : [element.col, element.row];
    return operandAddress(this.descriptor(this.stepOf(element), own), this.major, this.bytes, mn, k % this.stepElements);
  }
}


// One mbarrier, an operation at a time, by the rules of the PTX ISA.

const BARRIER_STORIES = {
  "Two TMA loads": `init 1
arrive.expect_tx 2048
wait 0  # the consumer comes early
complete_tx 1024  # TMA counts bytes as they land
complete_tx 1024
wait 0
arrive.expect_tx 2048
wait 1  # the second phase has the other parity
complete_tx 2048
wait 1`,
  "Four warps hand over": `init 4
arrive  # one lane of warp 2
arrive  # warp 0
arrive  # warp 3
wait 0
arrive  # warp 1
wait 0`,
  "A producer's first wait": `init 1
wait 1  # nobody has freed the slot, yet this passes
wait 0  # the second turn must wait
arrive  # the consumer's commit
wait 0`,
  "Mistake: too few bytes expected": `init 1
arrive.expect_tx 1024  # but two boxes of 1024 are on their way
complete_tx 1024
wait 0  # passes with half of the data missing
complete_tx 1024  # charged to the next phase`,
  "Mistake: too many bytes expected": `init 1
arrive.expect_tx 4096
complete_tx 2048  # the whole copy
wait 0  # for ever`,
  "Mistake: the producer runs ahead": `init 1
arrive  # the first item
arrive  # the second, without waiting for the consumer
wait 0  # meant for the first: the parity is back where it began`,
};

/** For each operation: the arrivals that it makes, and the bytes that it adds, given its number. */
const BARRIER_OPERATIONS = {
  arrive: (count = 1) => [count, 0],
  "arrive.expect_tx": (bytes) => [1, bytes],
  expect_tx: (bytes) => [0, bytes],
  complete_tx: (bytes) => [0, -bytes],
};

/** The state after one line, with `effect` saying what came of it. */
function afterOperation(state, line) {
  const [, name, digits] = line.match(/^(?:mbarrier\.)?([a-z_.]+)\s*(\d{1,7})?;?$/) ?? [];
  const value = digits === undefined ? undefined : Number(digits);
  const refuse = (why) => { throw new InputError(`"${line}": ${why}`); };
  if (name !== "init" && name !== "wait" && !Object.hasOwn(BARRIER_OPERATIONS, name)) {
    refuse(`write init, wait or one of ${Object.keys(BARRIER_OPERATIONS).join(", ")}, and a decimal number`);
  }
  if (value === undefined && name !== "arrive") refuse("a number must follow");
  if (name === "init") return value > 0 ? { count: value, pending: value, bytes: 0, phase: 0, effect: "" } : refuse("the count must be at least 1");
  if (!state) refuse("init must come first");
  if (name === "wait") {
    if (value > 1) refuse("a parity is 0 or 1");
    return { ...state, effect: state.phase % 2 === value ? "blocks" : "passes" };
  }
  const [arrivals, moreBytes] = BARRIER_OPERATIONS[name](value);
  if (arrivals > state.pending) refuse(`only ${state.pending} arrivals are pending, so this is undefined`);
  const [pending, bytes] = [state.pending - arrivals, state.bytes + moreBytes];
  if (pending !== 0 || bytes !== 0) return { ...state, pending, bytes, effect: "" };
  return { ...state, pending: state.count, bytes, phase: state.phase + 1, effect: `phase ${state.phase} ends` };
}

let barrierSteps = 1;

function showBarrier() {
  const lines = byId("barrier-script").value.split("\n").map((line) => line.split(/#|\/\//).map((part) => part.trim()))
    .filter(([operation]) => operation !== "");
  barrierSteps = Math.max(1, Math.min(barrierSteps, lines.length));
  byId("barrier-back").disabled = barrierSteps <= 1;
  byId("barrier-next").disabled = barrierSteps >= lines.length;
  byId("barrier-history").replaceChildren();
  reportingTo("barrier-problem", () => {
    let state = null;
    for (const [operation, remark = ""] of lines.slice(0, barrierSteps)) {
      state = afterOperation(state, operation);
      const row = byId("barrier-history").insertRow();
      row.className = state.effect.split(" ")[0];
      for (const text of [operation, state.pending, state.bytes, state.phase, state.effect, remark]) row.insertCell().textContent = text;
    }
  });
}

function chooseStory() {
  byId("barrier-script").value = BARRIER_STORIES[byId("barrier-story").value];
  barrierSteps = 1;
  showBarrier();
}

byId("barrier-story").append(...Object.keys(BARRIER_STORIES).map((name) => new Option(name)));
byId("barrier-story").addEventListener("input", chooseStory);
byId("barrier-script").addEventListener("input", showBarrier);
for (const [id, steps] of [["barrier-back", -1], ["barrier-next", 1], ["barrier-all", Infinity]]) {
  byId(id).addEventListener("click", () => {
    barrierSteps += steps;
    showBarrier();
  });
}
chooseStory();

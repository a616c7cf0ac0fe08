// Appended to the explorer's page: uses it as a reader would, and writes down what it shows.
"use strict";
{
  const lines = [];
  window.addEventListener("error", (event) => lines.push(`ERROR ${event.message}`));
  const element = (id) => document.getElementById(id);
  const read = (...ids) => ids.map((id) => element(id).textContent).join("|");
  const set = (id, value) => {
    element(id).value = value;
    element(id).dispatchEvent(new Event("input", { bubbles: true }));
  };
  const open = (tab) => {
    location.hash = tab;
    dispatchEvent(new Event("hashchange"));
  };
  const point = (id, x, y) => {
    const box = element(id).getBoundingClientRect();
    element(id).dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + x * box.width, clientY: box.top + y * box.height }));
  };
  const choices = (id) => [...element(id).options].map((option) => option.value);

  open("tile");
  set("rows", "64");
  set("cols", "0x100");
  set("tile-start", "2'048u");
  const isCourse = document.querySelectorAll("#figures-tab button").length === 18; // one sweep of the modes is enough
  for (const major of isCourse ? choices("major") : []) {
    set("major", major);
    for (const bytes of choices("bytes")) {
      set("bytes", bytes);
      for (const swizzle of choices("swizzle")) {
        set("swizzle", swizzle);
        for (const order of choices("order")) {
          set("order", order);
          point("tile-picture", 0.701, 0.43);
          set("step", 1);
          const right = read("element", "address", "bank", "bits", "copies");
          const wrong = [["own-lbo", "2048"], ["own-sbo", "1024"], ["own-step", "64"], ["own-swizzle", "64B"]].map(([id, value]) => {
            set(id, value);
            const count = parseInt(read("verdict"), 10) || 0;
            set(id, "");
            return count;
          });
          lines.push(`${major}|${bytes}|${swizzle}|${order}|${right}|${wrong}`);
        }
      }
    }
  }

  for (const [id, value] of Object.entries({ major: "K-major", bytes: 2, swizzle: "128B", order: "down", rows: 32, cols: 128, "tile-start": "" })) set(id, value);
  point("memory", 0.5 / 128, 9.5 / 64);
  lines.push(`memory|${read("element", "atom", "address", "reader")}`);
  element("tile-picture").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
  lines.push(`key|${read("element")}`);
  for (const bits of [" 0x4000'4040'0000'0840ULL ", "0x4000400400000840", "0x4000004000000840", "<b>"]) {
    set("own-bits", bits);
    lines.push(`pasted|${read("tile-problem", "verdict")}`);
  }
  set("own-bits", "");
  set("cols", "96");
  lines.push(`tile|${read("tile-problem")}`);

  open("tmem");
  for (const [id, value] of Object.entries({ "tmem-shape": "16x256b", "tmem-warp": 6, "tmem-address": 8, "tmem-register": 3 })) set(id, value);
  const cell = element("tmem-cells").querySelector(".now");
  lines.push(`tmem|${cell.parentElement.cells[0].textContent}|${cell.cellIndex - 1}|${cell.textContent}|${read("tmem-reach")}`);
  set("tmem-address", 500);
  lines.push(`tmem|${read("tmem-problem")}`);

  open("barrier");
  const rows = () => [...element("barrier-history").rows].map((row) => [...row.cells].slice(1, 5).map((each) => each.textContent).join(" ").trim());
  element("barrier-next").click();
  lines.push(`stepped|${rows()}`);
  for (const story of choices("barrier-story")) {
    set("barrier-story", story);
    element("barrier-all").click();
    lines.push(`${story}|${rows().at(-1)}|${read("barrier-problem")}`);
  }
  set("barrier-script", "init 2\narrive 3");
  lines.push(`barrier|${read("barrier-problem")}`);

  open("figures");
  const buttons = document.querySelectorAll("#figures-tab button");
  for (const button of [buttons[0], buttons[buttons.length - 1]]) {
    button.click();
    const shown = [...document.querySelectorAll("#figures-tab figure")].filter((figure) => figure.offsetHeight > 0);
    lines.push(`view|${buttons.length}|${shown.map((figure) => figure.querySelector("title").textContent)}`);
  }
  lines.push(`injected|${element("injected") !== null}`, `requests|${performance.getEntriesByType("resource").length}`);

  const results = document.createElement("pre");
  results.textContent = `\n${lines.join("\n")}\n`;
  document.body.replaceChildren(results);
}

// Appended to the explorer's page: uses it as a reader would, and writes down what it shows.
"use strict";
{
  const lines = [];
  window.addEventListener("error", (event) => lines.push(`ERROR ${event.message}`));
  const element = (id) => document.getElementById(id);
  const read = (...ids) => ids.map((id) => element(id).textContent).join("|");
  const set = (id, value, kind) => {
    element(id).value = value;
    element(id).dispatchEvent(new Event(kind));
  };
  const point = (id, x, y) => {
    const box = element(id).getBoundingClientRect();
    element(id).dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + x * box.width, clientY: box.top + y * box.height }));
  };
  const choices = (id) => [...element(id).options].map((option) => option.value);

  for (const major of choices("major")) {
    set("major", major, "change");
    for (const bytes of choices("bytes")) {
      set("bytes", bytes, "change");
      for (const swizzle of choices("swizzle")) {
        set("swizzle", swizzle, "change");
        point("tile", 0.701, 0.43);
        set("step", 1, "input");
        lines.push(`${major}|${bytes}|${swizzle}|${read("element", "address", "bank", "start", "sbo", "lbo")}`);
      }
    }
  }

  set("major", "K-major", "change");
  set("bytes", "2", "change");
  set("swizzle", "128B", "change");
  point("memory", 0.5 / 128, 9.5 / 64);
  lines.push(`memory|${read("element", "atom", "address", "reader")}`);
  element("tile").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
  lines.push(`key|${read("element")}`);

  const buttons = document.querySelectorAll("#views button");
  for (const button of [buttons[0], buttons[buttons.length - 1]]) {
    button.click();
    const shown = [...document.querySelectorAll("#views figure")].filter((figure) => figure.offsetHeight > 0);
    lines.push(`view|${buttons.length}|${shown.map((figure) => figure.querySelector("title").textContent)}`);
  }
  lines.push(`injected|${element("injected") !== null}`, `requests|${performance.getEntriesByType("resource").length}`);

  const results = document.createElement("pre");
  results.textContent = `\n${lines.join("\n")}\n`;
  document.body.replaceChildren(results);
}

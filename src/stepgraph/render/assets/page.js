const storeKey = `stepgraph:${document.body.dataset.key}`;
const steps = new Map([...document.querySelectorAll(".stage li")].map((item) => [item.dataset.index, item]));
const nodes = new Map([...document.querySelectorAll("#diagram .step")].map((node) => [node.dataset.index, node]));
const box = (index) => steps.get(index).querySelector("input");

function refresh() {
  const done = new Set([...steps.keys()].filter((index) => box(index).checked));
  for (const [index, item] of steps) {
    const waits = item.dataset.waits.split(" ").filter(Boolean);
    for (const element of [item, nodes.get(index)]) {
      element.classList.toggle("done", done.has(index));
      element.classList.toggle("ready", !done.has(index) && waits.every((other) => done.has(other)));
    }
  }
  document.getElementById("progress").textContent = done.size ? `${done.size} of ${steps.size} done.` : "";
  return [...done];
}

// Where the browser refuses storage, the ticks last until the page is closed.
try {
  for (const index of JSON.parse(localStorage.getItem(storeKey) ?? "[]")) box(index).checked = true;
} catch {}
document.addEventListener("change", () => {
  const done = refresh();
  try {
    localStorage.setItem(storeKey, JSON.stringify(done));
  } catch {}
});
for (const [index, node] of nodes) node.addEventListener("click", () => box(index).click());
refresh();

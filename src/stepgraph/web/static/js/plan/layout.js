// Where the graph's boxes and arrows go.
import { Graph, layout } from "../../vendor/dagre/dagre.esm.js";

const RANK_GAP = 38;

/** A smooth SVG path that passes near the inner points and ends on the last. */
function smooth([first, ...rest]) {
  const last = rest.pop();
  const curves = rest.map((point, number) => {
    const next = rest[number + 1];
    const to = next ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : last;
    return `Q${point.x},${point.y} ${to.x},${to.y}`;
  });
  return `M${first.x},${first.y} ${curves.join(" ") || `L${last.x},${last.y}`}`;
}

/** `sizes` is [[step, width, height], …]. Steps with no edge go in rows below the rest, at most `across` to a row. */
export function layOut(sizes, edges, { gap, across }) {
  const graph = new Graph().setGraph({ nodesep: gap, ranksep: RANK_GAP, edgesep: 14 });
  const joined = new Set(edges.flat());
  const loose = sizes.filter(([step]) => !joined.has(step));
  const inRows = loose.length > 1 || !joined.size ? loose : [];
  for (const [step, width, height] of sizes) {
    if (joined.has(step) || !inRows.length) graph.setNode(String(step), { width, height });
  }
  for (const edge of edges) graph.setEdge(...edge.map(String), {});
  if (joined.size) layout(graph);

  const boxes = new Map(graph.nodes().map((name) => {
    const { x, y, width, height } = graph.node(name);
    return [Number(name), { x: x - width / 2, y: y - height / 2 }];
  }));
  let { width = 0, height = -RANK_GAP } = joined.size ? graph.graph() : {};
  for (let first = 0; first < inRows.length; first += across) {
    const row = inRows.slice(first, first + across);
    row.forEach(([step, wide], column) => boxes.set(step, { x: column * (wide + gap), y: height + RANK_GAP }));
    width = Math.max(width, row.length * (row[0][1] + gap) - gap);
    height += RANK_GAP + Math.max(...row.map((size) => size[2]));
  }
  const paths = new Map(edges.map((edge) => [String(edge), smooth([...graph.edge(...edge.map(String)).points])]));
  return { width, height, boxes, paths };
}

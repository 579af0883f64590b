const BEFORE = 1, TOP_BEFORE = 2, AFTER = 4, TOP_AFTER = 8, ADDED = 16, REMOVED = 32, ON_PATH = 64; // as in drawings.py
const TOP = TOP_BEFORE | TOP_AFTER, EDITED = ADDED | REMOVED;
const CHANGES = { [TOP_BEFORE]: "lost", [TOP_AFTER]: "gained", [TOP]: "kept" };
const WHOLE_SCOPE_NODES = 40; // a larger scope is cut to what the top sets and the edits touch
const { drawings, directed, pictures, scoresEdges } = audit;

const having = (edges, bits) => edges.filter((edge) => edge.state & bits);
const endsOf = (edges) => edges.flatMap((edge) => [edge.u, edge.v]);

function edgesOf(row) {
  return Array.from({ length: drawings.start[row + 1] - drawings.start[row] }, (_, offset) => {
    const at = drawings.start[row] + offset, { u, v, state, before, after } = drawings;
    const relation = drawings.relations[drawings.relation[at]];
    const ends = (scoresEdges || state[at] & EDITED ? [u[at], v[at]] : [u[at]]).map((node) => drawings.names[node]);
    const name = `${ends.join(directed ? " → " : " – ")}${relation && ` (${relation})`}`;
    return { u: u[at], v: v[at], state: state[at], before: before[at], after: after[at], name };
  });
}

function drawPanels(edges, anchors) {
  // The order of the nodes is that in which they get room for a label.
  const changed = edges.filter((edge) => edge.state & TOP && (edge.state & TOP) !== TOP);
  const nodes = [...new Set([...anchors, ...[having(edges, EDITED), changed, having(edges, TOP), edges].flatMap(endsOf)])];
  const numbers = new Map(nodes.map((node, number) => [node, number]));
  const links = edges.map((edge) => ({ ...edge, u: numbers.get(edge.u), v: numbers.get(edge.v) }));
  const names = nodes.map((node) => drawings.names[node]), labels = shortNames(names);
  // One unit is one pixel, so that text keeps its size on a narrow screen.
  const width = byId("before").parentElement.clientWidth, height = nodes.length > 25 ? 540 : nodes.length > 10 ? 380 : 260;
  const [x, y] = layout(nodes.length, links, width, height, 30);
  const places = placeLabels(nodes.keys(), labels, x, y, width, height);

  function path({ u, v }) {
    if (u === v) return `M${x[u]} ${y[u]}c-22 -26 22 -26 0 0`;
    const bend = directed ? 0.12 : 0; // keeps the two arcs of a pair apart
    const viaX = (x[u] + x[v]) / 2 + bend * (y[v] - y[u]), viaY = (y[u] + y[v]) / 2 - bend * (x[v] - x[u]);
    return `M${x[u]} ${y[u]}Q${viaX} ${viaY} ${x[v]} ${y[v]}`;
  }

  function panel(svg, inScope, inTop, edits) {
    const stroke = (link, kind) => append(append(svg, "path", { class: kind, d: path(link) }), "title", {}, link.name);
    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.classList.toggle("directed", directed);
    for (const link of having(links, edits & ADDED)) stroke(link, "flip added");
    for (const link of having(links, inScope)) if (!(link.state & inTop)) stroke(link, "edge");
    for (const link of having(links, inTop)) stroke(link, `edge ${CHANGES[link.state & TOP]}`);
    for (const link of having(links, edits & REMOVED)) stroke(link, "flip removed");
    const touched = new Set(endsOf(having(links, inScope | edits)));
    for (let node = nodes.length - 1; node >= 0; node--) {
      const kind = node < anchors.length ? "anchor" : touched.has(node) ? "" : "outside";
      const circle = append(svg, "circle", { class: `node ${kind}`, cx: x[node], cy: y[node], r: kind === "anchor" ? 6.5 : 3.5 });
      append(circle, "title", {}, names[node]);
      const place = places.get(node);
      if (place && kind !== "outside") append(svg, "text", { class: kind, x: place.x, y: place.y }, labels[node]);
    }
  }

  panel(byId("before"), BEFORE, TOP_BEFORE, 0);
  panel(byId("after"), AFTER, TOP_AFTER, EDITED);
}

function draw(row) {
  byId("pictures").hidden = !(row in pictures);
  byId("drawings").hidden = row in pictures || !scoresEdges; // an audit of nodes or features holds no edges
  for (const [place, image] of byId("pictures").querySelectorAll("img").entries()) {
    if (row in pictures) image.src = `data:image/svg+xml,${encodeURIComponent(pictures[row][place])}`;
  }
  if (!byId("drawings").hidden) drawGraph(row);
}

function drawGraph(row) {
  const edges = edgesOf(row), anchors = [...new Set(drawings.anchors[row])];
  const large = new Set(endsOf(edges)).size > WHOLE_SCOPE_NODES && having(edges, TOP).length > 0 && anchors.length > 0;
  const shown = large && !byId("more").control.checked ? having(edges, TOP | EDITED | ON_PATH) : edges;
  drawPanels(shown, anchors);
  byId("more").hidden = !large;
  byId("omitted").textContent = omissions(shown.length, drawings.total[row]);
}

function omissions(shown, total) {
  if (total === 0) return "This target has no edges.";
  if (shown === total) return "";
  if (shown === 0) return "Only the most damaged targets of so large an audit are drawn. See edges.csv and flips.csv.";
  return `Only ${shown} edges are drawn: first the edits, the top sets and the paths to them. See edges.csv for others.`;
}

function listChanges(row) {
  const edges = edgesOf(row), body = byId("top-sets").tBodies[0];
  const listed = (verb, bit) => (having(edges, bit).length ? `${verb}: ${having(edges, bit).map((edge) => edge.name).join(", ")}. ` : "");
  byId("flips").textContent = listed("Added", ADDED) + listed("Removed", REMOVED) || (edges.length ? "The attack made no edit." : "");
  if (audit.analogues.length && having(edges, EDITED).length) byId("flips").append(`The analogue is ${audit.analogues[row]}`);
  body.replaceChildren();
  for (const [bits, change] of Object.entries(CHANGES)) {
    const score = (edge) => (change === "gained" ? edge.after : edge.before);
    for (const edge of edges.filter((each) => (each.state & TOP) === Number(bits)).sort((a, b) => score(b) - score(a))) {
      const line = append(body, "tr");
      append(line, "th", { scope: "row" }, edge.name);
      append(line, "td", { class: `text ${change}` }, change);
      for (const value of [edge.before, edge.after]) append(line, "td", {}, value?.toPrecision(3) ?? "–");
    }
  }
  byId("top-sets").hidden = !body.rows.length;
}

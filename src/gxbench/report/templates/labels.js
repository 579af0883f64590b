const LABEL_LENGTH = 12, LETTER_WIDTH = 6.6, LINE_HEIGHT = 11;

// Long names are cut to the part in which they differ from their nearest match.
function shortNames(names) {
  const sharedStart = (a, b) => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  const differsAt = names.map((name, i) => Math.max(0, ...names.map((other, j) => (i === j ? 0 : sharedStart(name, other)))));
  for (let length = LABEL_LENGTH; ; length += 4) {
    const short = names.map((name, i) => {
      if (name.length <= length + 2) return name;
      const start = Math.max(0, Math.min(differsAt[i] - length / 2, name.length - length));
      return `${start ? "…" : ""}${name.slice(start, start + length)}${start + length < name.length ? "…" : ""}`;
    });
    if (new Set(short).size === new Set(names).size) return short;
  }
}

// The centre of each label, in the order of `nodes`, where it covers no node and no other label. Some find none.
function placeLabels(nodes, labels, x, y, width, height) {
  const taken = Array.from(x, (_, node) => ({ x: x[node], y: y[node], halfWidth: 4, halfHeight: 4 })), places = new Map();
  const isFree = (box) =>
    box.x >= box.halfWidth && box.x <= width - box.halfWidth && box.y >= box.halfHeight && box.y <= height - box.halfHeight &&
    taken.every((other) => Math.abs(box.x - other.x) >= box.halfWidth + other.halfWidth || Math.abs(box.y - other.y) >= box.halfHeight + other.halfHeight);
  for (const node of nodes) {
    const halfWidth = (labels[node].length * LETTER_WIDTH) / 2 + 1, halfHeight = LINE_HEIGHT / 2;
    const outward = (side) => side[0] * (x[node] - width / 2) + side[1] * (y[node] - height / 2);
    const box = [[0, -1], [0, 1], [1, 0], [-1, 0], [0.7, -0.8], [-0.7, -0.8], [0.7, 0.8], [-0.7, 0.8]]
      .sort((a, b) => outward(b) - outward(a))
      .map(([dx, dy]) => ({ x: x[node] + dx * (halfWidth + 9), y: y[node] + dy * (halfHeight + 8), halfWidth, halfHeight }))
      .find(isFree);
    if (box) {
      taken.push(box);
      places.set(node, box);
    }
  }
  return places;
}

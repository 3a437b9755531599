// What is shown and what is folded, and the reactions to the user.

const BASE_SYSTEM = "base system";
const STATES = ["missing", "faulty", "doubtful", "unchecked", "optional", "found"];
const BASES = {
  declared: "providers: as declared",
  solved: "providers: as solved",
  deep: "providers: as solved, and read",
  installed: "providers: as installed",
};
// A package with more files than this shows only the notable ones at first.
const MOST_ROWS = 3;
const MOST_OWN_ROWS = 14;

const byId = (id) => document.getElementById(id);
const picture = JSON.parse(byId("picture").textContent);
const nodes = new Map(picture.nodes.map((n) => [n.id, Object.assign(n, { incoming: [], outgoing: [] })]));
const view = { selected: null, opened: new Set(), revealed: new Set(), matches: new Set() };
const isFault = (node) => STATES.indexOf(node.state) < 3;

for (const edge of picture.edges) {
  [edge.from, edge.to] = [nodes.get(edge.source), nodes.get(edge.target)];
  edge.from.outgoing.push(edge);
  edge.to.incoming.push(edge);
  if (edge.marked) edge.from.onPath = true;
}

// Smaller is nearer the top.
function rank(node) {
  if (isFault(node)) return STATES.indexOf(node.state);
  if (node.onPath) return 3;
  return node.state === "unchecked" ? 4 : 5;
}

function isNotable(node) {
  const isAskedFor = view.revealed.has(node) || view.matches.has(node);
  return node.state !== "found" || node.onPath || node.backend || isAskedFor;
}

function visibleGroups() {
  const groups = new Map();
  for (const node of [...picture.nodes].sort((a, b) => rank(a) - rank(b))) {
    if (node.group === BASE_SYSTEM && !byId("base").checked && !isNotable(node)) continue;
    // What is absent and no fault must not share a card with what is.
    const isAbsent = node.path === null && node.group !== BASE_SYSTEM;
    const title = isAbsent && node.state !== "missing" ? `${node.group}, ${node.state}` : node.group;
    if (!groups.has(title)) groups.set(title, []);
    groups.get(title).push(node);
  }
  return groups;
}

function makeCard([title, members]) {
  const own = members.some((node) => node.own);
  const isSmall = members.length <= (own ? MOST_OWN_ROWS : MOST_ROWS);
  const isOpen = view.opened.has(title) || byId("unfold").checked || title === BASE_SYSTEM;
  const isOpened = (node) => node.incoming.some((edge) => edge.kind !== "needed" && edge.from.own);
  const shown = new Set(members.filter((n) => isSmall || isOpen || isNotable(n) || isOpened(n)));
  const card = { title, own, rank: rank(members[0]), alarm: members[0].state === "missing" };
  card.urgent = card.rank <= 3;
  card.rows = [...shown].map((node) => ({ card, node, members: [node] }));
  const folded = members.filter((node) => !shown.has(node));
  if (folded.length) card.rows.push({ card, members: folded });
  return card;
}

// One line for all the edges of one kind between two rows, with the important ones on top.
function makeLines(cards) {
  const rowOf = new Map();
  cards.flatMap((card) => card.rows).forEach((row, number) => {
    row.number = number;
    for (const node of row.members) rowOf.set(node, row);
  });
  const lines = new Map();
  for (const edge of picture.edges) {
    const [from, to] = [rowOf.get(edge.from), rowOf.get(edge.to)];
    if (!from || !to || from === to) continue;
    const key = `${from.number} ${to.number} ${edge.kind}`;
    if (!lines.has(key)) lines.set(key, { from, to, kind: edge.kind, marked: false, selected: false });
    const line = lines.get(key);
    line.marked ||= edge.marked;
    line.selected ||= edge.from === view.selected || edge.to === view.selected;
  }
  return [...lines.values()].sort((a, b) => a.marked - b.marked || a.selected - b.selected);
}

function toggle(title) {
  if (!view.opened.delete(title)) view.opened.add(title);
  draw();
}

function drawRow({ card, node, members }) {
  if (!node) {
    const label = `+ ${members.length} ${card.rows.length > 1 ? "more" : "files"}`;
    return button("row more", () => toggle(card.title), label);
  }
  const tag = node.state === "found" ? (node.backend ? "backend" : "") : node.state;
  const made = button(`row ${node.state}`, () => reveal(node), element("small", "", tag), node.name);
  made.title = node.path ?? node.name;
  made.dataset.name = node.name;
  made.classList.toggle("on-path", node.state === "found" && Boolean(node.onPath));
  made.classList.toggle("selected", node === view.selected);
  made.classList.toggle("match", view.matches.has(node));
  return made;
}

function drawCard(card) {
  const title = button("title", () => toggle(card.title), card.title);
  const made = element("section", "card", title);
  for (const row of card.rows) made.append(drawRow(row));
  made.classList.toggle("own", card.own);
  made.classList.toggle("alarm", card.alarm);
  const box = { left: card.x, top: card.y, width: SIZE.card, height: card.height };
  for (const [side, pixels] of Object.entries(box)) made.style[side] = `${pixels}px`;
  return made;
}

function drawLine(line) {
  const path = document.createElementNS(byId("edges").namespaceURI, "path");
  path.setAttribute("d", curve(line));
  path.classList.add(line.kind);
  path.classList.toggle("marked", line.marked);
  path.classList.toggle("selected", line.selected);
  return path;
}

function fill(id, children) {
  byId(id).replaceChildren();
  for (const child of children) byId(id).append(child);
}

function draw() {
  const cards = [...visibleGroups()].map(makeCard);
  const lines = makeLines(cards);
  const { width, height } = placeCards(cards, lines);
  Object.assign(byId("canvas").style, { width: `${width}px`, height: `${height}px` });
  fill("cards", cards.map(drawCard));
  fill("edges", lines.map(drawLine));
  fill("details", details(view.selected, picture, reveal));
}

function scrollToRow(selector) {
  const row = document.querySelector(selector);
  row?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return row;
}

function reveal(node) {
  view.selected = node;
  view.revealed.add(node);
  draw();
  scrollToRow(".row.selected").focus({ preventScroll: true });
}

function search() {
  const query = byId("search").value.trim().toLowerCase();
  const names = (node) => [node.name, node.group, ...node.incoming.map((edge) => edge.name)];
  const isMatch = (node) => query && names(node).some((n) => n.toLowerCase().includes(query));
  view.matches = new Set(picture.nodes.filter(isMatch));
  byId("matches").value = query ? `${view.matches.size} found` : "";
  byId("cards").classList.toggle("searching", Boolean(query));
  draw();
  scrollToRow(".row.match");
}

byId("search").addEventListener("input", search);
byId("search").addEventListener("keyup", (event) => {
  if (event.key === "Enter" && view.matches.size) reveal([...view.matches][0]);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
for (const id of ["base", "unfold"]) {
  byId(id).checked = picture.unfolded;
  byId(id).addEventListener("change", draw);
}
byId("basis").textContent = BASES[picture.basis];
fill("verdict", verdict(picture, reveal));
view.selected = picture.nodes.find(isFault);
draw();
scrollToRow(".row.selected");

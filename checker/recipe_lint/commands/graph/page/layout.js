"use strict";
// Where cards and lines go. Knows nothing of the document. The heights are those of page.css.

const SIZE = { card: 232, title: 18, row: 22, padding: 3, gapY: 7, left: 36, top: 18 };

// Most lines leave the subject, so the first gap is the widest.
const columnX = (number) => SIZE.left + number * (SIZE.card + 48) + (number ? 120 : 0);

// A card's column is its distance from the subject, whose own cards are in the first.
function columnsOf(cards, lines) {
  const next = new Map(cards.map((card) => [card, new Set()]));
  for (const line of lines) next.get(line.from.card).add(line.to.card);
  const depth = new Map(cards.filter((card) => card.own).map((card) => [card, 0]));
  for (const [card, distance] of depth) {
    for (const other of next.get(card)) if (!depth.has(other)) depth.set(other, distance + 1);
  }
  const columns = [];
  for (const card of cards) (columns[depth.get(card) ?? 1] ??= []).push(card);
  return columns.filter(Boolean);
}

// Faults go to the top. Other cards go near what loads them, which keeps lines from crossing.
function placeCards(cards, lines) {
  const sources = new Map(cards.map((card) => [card, []]));
  for (const line of lines) sources.get(line.to.card).push(line.from);
  const extent = { width: 0, height: 0 };
  columnsOf(cards, lines).forEach((column, number) => {
    for (const card of column) {
      const heights = sources.get(card).map((row) => row.y).filter((y) => y !== undefined);
      card.pull = heights.reduce((sum, y) => sum + y, 0) / (heights.length || 1);
    }
    column.sort((a, b) => a.rank - b.rank || a.pull - b.pull);
    let y = SIZE.top;
    for (const card of column) {
      card.x = columnX(number);
      card.y = number > 1 && !card.urgent ? Math.max(y, card.pull - SIZE.title - SIZE.row / 2) : y;
      card.height = SIZE.title + card.rows.length * SIZE.row + SIZE.padding;
      card.rows.forEach((row, i) => (row.y = card.y + SIZE.title + (i + 0.5) * SIZE.row));
      y = card.y + card.height + SIZE.gapY * (card.urgent ? 3 : 1);
      extent.width = Math.max(extent.width, card.x + SIZE.card + SIZE.top);
      extent.height = Math.max(extent.height, y + SIZE.top);
    }
  });
  return extent;
}

// An SVG path between two rows. Within a column it is a bow beside the cards.
function curve({ from, to }) {
  const [a, b] = [from.card.x, to.card.x];
  const bow = Math.min(40, 14 + Math.abs(from.y - to.y) / 8);
  const bend = Math.min(90, (Math.abs(a - b) - SIZE.card) / 2);
  let [start, out, end, back] = [a + SIZE.card, bend, b, -bend];
  if (from.card === to.card) [start, out, end, back] = [a, -bow, a, -bow];
  else if (a === b) [out, end, back] = [bow, start, bow];
  else if (a > b) [start, out, end, back] = [a, -bend, b + SIZE.card, bend];
  return `M${start},${from.y} C${start + out},${from.y} ${end + back},${to.y} ${end},${to.y}`;
}

// The list of events. Only the rows that are on the screen exist.
import { add, byId } from "dom";
import { allRows, headOf, rowAt, run } from "run";

const ROW_HEIGHT = 36;
const ROWS_BEYOND = 8;
const LEVELS = { changes: "nkc", requests: "nkcr", everything: "nkcrd" };
const list = byId("events");
const rows = byId("rows");
let shown = [];
let chosen;
let turn = 0;
let drawing;

async function matcherFor(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const all = words.length ? await allRows() : [];
  return (index) => {
    const row = all[index];
    if (!row) return true;
    const fields = row.sort === "created" ? JSON.stringify(row.object) : row.diff?.join(" ");
    row.words ??= [row.title, row.by, row.news, fields].join(" ").toLowerCase();
    return words.every((word) => row.words.includes(word));
  };
}

export async function filtered(view) {
  const levels = (Object.hasOwn(LEVELS, view.show) ? LEVELS[view.show] : "nk") + (view.logs ? "l" : "");
  const lane = run.clusters.indexOf(view.cluster);
  const matches = await matcherFor(view.q);
  const found = [];
  for (let index = 0; index < run.times.length; index++) {
    const level = run.levels[index];
    const isWanted =
      levels.includes(level) &&
      (view.setup || (run.times[index] >= run.began && index <= run.failure)) &&
      (lane < 0 || run.lanes[index] === lane || run.lanes[index] < 0) &&
      (view.job === undefined || level === "n" || headOf(index) === view.job) &&
      matches(index);
    if (isWanted || index === view.event || index === run.failure) found.push(index);
  }
  return found;
}

export function showEvents(found, event) {
  const isSameList = found.length === shown.length && found.every((index, place) => index === shown[place]);
  [shown, chosen] = [found, event];
  byId("count").value = `${shown.length.toLocaleString("en")} of ${run.times.length.toLocaleString("en")} events`;
  rows.style.height = `${shown.length * ROW_HEIGHT}px`;
  const top = shown.indexOf(event) * ROW_HEIGHT;
  const lowest = top + ROW_HEIGHT - list.clientHeight;
  const isNear = isSameList && list.scrollTop > lowest - 2 * ROW_HEIGHT && list.scrollTop < top + 2 * ROW_HEIGHT;
  list.scrollTop = isNear ? Math.min(Math.max(list.scrollTop, lowest), top) : (top + 2 * lowest) / 3;
  return redraw();
}

export function eventAfter(event, steps) {
  return shown[Math.min(Math.max(shown.indexOf(event) + steps, 0), shown.length - 1)];
}

export function eventNear(time) {
  return shown.findLast((index) => run.times[index] <= time) ?? shown[0];
}

function redraw() {
  drawing = drawRows();
  return drawing;
}

async function drawRows() {
  const mine = ++turn;
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - ROWS_BEYOND);
  const indexes = shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 2 * ROWS_BEYOND);
  const loaded = await Promise.all(indexes.map(rowAt));
  if (mine !== turn) return drawing;
  rows.replaceChildren();
  for (const [place, index] of indexes.entries()) drawRow(index, loaded[place], first + place);
  list.setAttribute("aria-activedescendant", `event-${chosen}`);
}

function drawRow(index, row, place) {
  const element = add(rows, "div", `row ${row.sort}`);
  Object.assign(element, { id: `event-${index}`, role: "option", ariaSelected: index === chosen });
  element.classList.toggle("proof", run.proofs.includes(index));
  element.dataset.event = index;
  element.style.top = `${place * ROW_HEIGHT}px`;
  element.title = [row.title, row.news].join("\n");
  add(element, "time", "", run.times[index].toFixed(3));
  const cluster = run.clusters[run.lanes[index]] ?? "";
  add(element, "span", `cluster lane-${run.lanes[index] % 4}`, cluster);
  const title = add(element, "span", "title", row.title);
  const isFromAfar = row.by?.includes("@") && !row.by.endsWith(`@${cluster}`);
  if (row.by) add(element, "span", isFromAfar ? "by afar" : "by", row.by);
  else title.classList.add("wide");
  add(element, "span", "news", row.news ?? "");
}

list.addEventListener("scroll", redraw);
addEventListener("resize", redraw);

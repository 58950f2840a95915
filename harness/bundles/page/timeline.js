"use strict";
// Everything from the test goes into the page as text, never as markup.
const { clusters, began, rows } = JSON.parse(document.getElementById("data").textContent);
const filters = document.getElementById("filters");
const events = document.getElementById("events");
const ROWS_PER_PAGE = 100;
const ROW_HEIGHT = 30;
const MOST_LIVES = 8;
const LONGEST_PAUSE = 0.05;
const failure = rows.findLast((row) => row.sort === "failure");
let pages = [];

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

// A fault lasts from its hit to the note that heals or releases the same thing.
function findFaults() {
  const faults = [];
  const open = new Map();
  for (const row of rows.filter((each) => each.sort === "fault" && each.cluster)) {
    const [action] = row.title.split(":");
    const target = `${row.cluster} ${row.title.slice(action.length)}`;
    if (action === "healed" || action === "released") {
      for (const fault of open.get(target) ?? []) fault.to = row;
      open.delete(target);
    } else {
      const lasts = /^(cut|refuse|hang|hold|delay)/.test(action);
      const fault = { action, cluster: row.cluster, from: row, to: lasts ? rows.at(-1) : row };
      faults.push(fault);
      open.set(target, [...(open.get(target) ?? []), ...(lasts ? [fault] : [])]);
    }
  }
  return faults;
}

// Objects that were created while the test ran, each from its creation to its deletion.
function findLives() {
  const lives = [];
  const alive = new Map();
  for (const row of rows.filter((each) => each.sort === "change" && each.key && each.time >= began)) {
    const slot = `${row.cluster} ${row.title}`;
    if (row.verb === "created") {
      alive.set(slot, { from: row });
      lives.push(alive.get(slot));
    } else if (alive.has(slot) && row.verb.startsWith("delet")) {
      alive.get(slot).to ??= row;
    }
  }
  return lives;
}

function drawOverview() {
  // Pauses are shortened, or one timeout would squeeze the whole story into a corner.
  let length = 0;
  rows.forEach((row, index) => {
    if (index && row.time > began) length += Math.min(row.time - rows[index - 1].time, LONGEST_PAUSE);
    row.place = length;
  });
  const place = (element, from, to) => {
    element.style.left = `${(100 * from.place) / (length || 1)}%`;
    if (to) element.style.width = `${(100 * (to.place - from.place)) / (length || 1)}%`;
    element.title = `${from.time.toFixed(3)} s: ${from.title}`;
    element.onclick = () => goTo(from);
  };
  const lives = findLives();
  for (const cluster of clusters) {
    const strip = add(document.getElementById("overview"), "div", "cluster");
    add(strip, "b", "", cluster);
    const tracks = add(strip, "div", "tracks");
    const here = faults.filter((fault) => fault.cluster === cluster).slice(-50);
    here.forEach((fault, index) => {
      const repeats = index && here[index - 1].to.place + length / 20 > fault.from.place;
      place(add(tracks, "div", "span faulty", repeats ? "" : `⚡ ${fault.action}`), fault.from, fault.to);
    });
    place(add(tracks, "div", "span failure", cluster === clusters[0] ? "the test fails" : ""), failure);
    if (here.length) add(tracks, "div", "track");
    const own = lives.filter((life) => life.from.cluster === cluster);
    for (const { from, to } of own.slice(-MOST_LIVES)) {
      const track = add(tracks, "div", "track");
      place(add(track, "div", "life", from.title), from, to ?? rows.at(-1));
      if (to) place(add(track, "div", "end", `✕ ${to.kind} deleted by ${to.by}`), to);
    }
    if (own.length > MOST_LIVES) add(tracks, "div", "quiet", `and ${own.length - MOST_LIVES} earlier objects`);
  }
}

function drawChange(card, row) {
  const heading = add(card, "summary");
  add(heading, "b", "", `${row.verb} `);
  add(heading, "span", "", `${row.title} `);
  const afar = row.by.includes("@") && !row.by.endsWith(`@${row.cluster}`);
  add(heading, "span", afar ? "afar" : "quiet", `by ${row.by}`);
  const brief = row.diff.slice(0, 3).map(([path, , now]) => `${path}=${(now ?? "(removed)").slice(0, 60)}`);
  const news = { deleted: `was: ${row.state}`, changed: row.news || brief.join(" ") }[row.verb] ?? row.news;
  if (news && news !== "was: ") add(heading, "span", "news", news);
  const fill = () => {
    if (card.childElementCount > 1) return;
    for (const [path, before, now] of row.diff) {
      const line = add(card, "div", "diff", `${path}: `);
      if (before !== null) add(line, "del", "", before);
      if (now !== null) add(line, "ins", "", ` ${now}`);
    }
  };
  card.ontoggle = fill;
  if ((card.open = filters.diffs.checked && row.verb !== "created")) fill();
}

function drawRow(page, row) {
  const line = add(page, "div", "row");
  add(line, "time", "", row.time.toFixed(3));
  clusters.forEach((cluster, lane) => {
    const faulty = faults.some((f) => f.cluster === cluster && f.from.time <= row.time && row.time <= f.to.time);
    add(line, "div", faulty ? "lane faulty" : "lane").style.gridColumn = lane + 2;
  });
  const isChange = row.sort === "change";
  const card = add(line, isChange ? "details" : "div", `card ${row.sort} ${row.verb ?? ""} ${row.bad ? "bad" : ""}`);
  card.style.gridColumn = clusters.includes(row.cluster) ? clusters.indexOf(row.cluster) + 2 : "2 / -1";
  if (isChange) drawChange(card, row);
  else card.textContent = ({ fault: "⚡ ", failure: "✕ " }[row.sort] ?? "") + row.title;
  row.card = card;
}

function isShown(row) {
  const { detail, kind, by, text, setup } = filters;
  if (row.sort === "failure") return true;
  if (row.time < began && !setup.checked) return false;
  const levels = ["key", "change", "request", "delivery"];
  if (!levels.includes(row.sort)) return true;
  row.words ??= JSON.stringify([row.title, row.by, row.verb, row.state, row.diff]).toLowerCase();
  return (
    levels.indexOf(row.key ? "key" : row.sort) <= levels.indexOf(detail.value) &&
    (!kind.value || row.kind === kind.value) &&
    (!by.value || row.by === by.value) &&
    row.words.includes(JSON.stringify(text.value.toLowerCase()).slice(1, -1))
  );
}

// Only the pages that come near the screen are drawn, so a long history costs no more than a short one.
const approaching = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && drawPage(entry.target)),
  { rootMargin: "1000px" },
);

function drawPage(page) {
  if (!page.childElementCount) page.rows.forEach((row) => drawRow(page, row));
  page.style.height = "";
}

function drawEvents() {
  const shown = rows.filter(isShown);
  filters.count.value = `${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} events`;
  approaching.disconnect();
  events.replaceChildren();
  pages = [];
  for (let start = 0; start < shown.length; start += ROWS_PER_PAGE) {
    const page = Object.assign(add(events, "div"), { rows: shown.slice(start, start + ROWS_PER_PAGE) });
    page.style.height = `${page.rows.length * ROW_HEIGHT}px`;
    approaching.observe(page);
    pages.push(page);
  }
  drawPage(pages[0]);
}

function goTo(row) {
  if (!isShown(row)) {
    filters.reset();
    drawEvents();
  }
  const index = pages.findIndex((page) => page.rows.includes(row));
  pages.slice(Math.max(0, index - 1), index + 2).forEach(drawPage);
  document.querySelector(".chosen")?.classList.remove("chosen");
  row.card.classList.add("chosen");
  row.card.scrollIntoView({ block: "center" });
}

const faults = findFaults();
document.body.style.setProperty("--lanes", clusters.length);
add(document.getElementById("lanes"), "time", "", "seconds");
for (const cluster of clusters) add(document.getElementById("lanes"), "div", "lane", cluster);
for (const field of ["kind", "by"]) {
  for (const value of [...new Set(rows.map((row) => row[field]).filter(Boolean))].sort()) {
    filters[field].add(new Option(value, value));
  }
}
filters.oninput = drawEvents;
filters.onsubmit = (event) => event.preventDefault();
document.getElementById("to-failure").onclick = () => goTo(failure);
drawOverview();
drawEvents();

// The picture: a lane for the test's steps, and one for each cluster, with states as bars and faults as bands.
import { addressWith, go } from "address";
import { axisThrough } from "axis";
import { add, byId, seconds } from "dom";
import { eventNear } from "list";
import { heads, run, titleOf } from "run";

const MOST_WITH_WORKLOADS = 3;
const MOST_LINEAGES = 8;
const MOST_TRACKS = 24;
const MOST_BARS = 200;
const TICK_SPACING = 9;
const picture = byId("picture");
const ended = run.times[run.failure];
let axis;
let drawnJob = null;

function livesFor(job) {
  if (job !== undefined) return run.lives.filter((life) => life.head === job && life.part !== "set");
  const jobs = new Set(run.lives.filter((life) => life.part === "workload").map((life) => life.head));
  const wanted = heads.filter((head) => !jobs.size || jobs.has(head) || run.lives[head].part === "job");
  const parts = ["job", "object", ...(wanted.length <= MOST_WITH_WORKLOADS ? ["workload"] : [])];
  const chosen = wanted.slice(0, MOST_LINEAGES);
  return run.lives
    .filter((life) => (chosen.includes(life.head) && parts.includes(life.part)) || life.part === "link")
    .sort((one, other) => one.head - other.head || parts.indexOf(one.part) - parts.indexOf(other.part));
}

function place(element, from, to, text) {
  const [left, right] = [from, to].map((index) => axis.placeOf(run.times[index]));
  Object.assign(element.style, { left: `${left}%`, width: `${right - left}%` });
  element.title = `${seconds(run.times[from])}: ${text}`;
  element.dataset.event = from;
}

function addTrack(lane, label, head) {
  const track = add(lane, "div", "track");
  const name = add(track, head === undefined ? "span" : "a", "label", label);
  name.title = label;
  if (head !== undefined) Object.assign(name, { href: addressWith({ job: head }) }).dataset.job = head;
  return add(track, "div", "bars");
}

function drawLife(bars, life) {
  const seen = life.bars.filter(([from]) => from <= run.failure).slice(-MOST_BARS);
  for (const [at, [from, state, tone]] of seen.entries()) {
    const to = state === "deleted" ? from : (seen[at + 1]?.[0] ?? run.failure);
    const bar = state === "deleted" ? add(bars, "div", "gone", "✕") : add(bars, "div", `bar ${tone}`, state);
    place(bar, from, to, `${titleOf(life)} on ${life.cluster}: ${state}`);
  }
}

function drawCluster(cluster, lives, bands) {
  const lane = add(picture, "div", "lane");
  add(lane, "b", `cluster lane-${run.clusters.indexOf(cluster) % 4}`, cluster);
  const tracks = add(lane, "div", "tracks");
  const shading = add(tracks, "div", "overlay");
  const faults = bands.length ? addTrack(tracks, "faults") : null;
  for (const band of bands) {
    place(add(shading, "div", "band"), band.from, band.to, band.text);
    place(add(faults, "div", "bar fault", `⚡ ${band.text}`), band.from, band.to, band.text);
  }
  for (const proof of run.proofs.filter((each) => run.clusters[run.lanes[each]] === cluster)) {
    if (run.times[proof] >= run.began) place(add(shading, "div", "band proof"), proof, proof, "quoted in the verdict");
  }
  const edits = run.edits.filter((each) => each.cluster === cluster).slice(-MOST_BARS);
  const edited = edits.length ? addTrack(tracks, "the test's edits") : null;
  for (const [at, { from, text }] of edits.entries()) {
    place(add(edited, "div", "bar edit", text), from, edits[at + 1]?.from ?? run.failure, text);
  }
  const byTitle = [...Map.groupBy(lives, (life) => `${life.head} ${titleOf(life)}`).values()];
  for (const [first, ...later] of byTitle.slice(0, MOST_TRACKS)) {
    const name = first.name.split("/").at(-1);
    const isOwn = cluster !== run.clusters[0] && run.lives[first.head] === first;
    const label = `${isOwn ? "its own " : ""}${first.kind} ${name}`;
    const bars = addTrack(tracks, label, heads.includes(first.head) ? first.head : undefined);
    for (const life of [first, ...later]) drawLife(bars, life);
  }
  if (byTitle.length > MOST_TRACKS) addTrack(tracks, `and ${byTitle.length - MOST_TRACKS} more`);
}

function drawSteps(steps, isPartial) {
  const lane = add(picture, "div", "lane steps");
  add(lane, "b", "", "test");
  const tracks = add(lane, "div", "tracks");
  const ticks = addTrack(tracks, "seconds; pauses are shortened");
  let free = 0;
  for (const time of axis.times) {
    if (axis.placeOf(time) < free || axis.placeOf(time) > 100 - TICK_SPACING / 2) continue;
    add(ticks, "time", "", time.toFixed(1)).style.left = `${axis.placeOf(time)}%`;
    free = axis.placeOf(time) + TICK_SPACING;
  }
  add(ticks, "time", "end", `fails at ${ended.toFixed(1)}`);
  const bars = addTrack(tracks, isPartial ? `steps; ${MOST_LINEAGES} of ${heads.length} jobs below` : "steps");
  for (const [at, [from, text]] of steps.entries()) {
    place(add(bars, "div", "bar step", text), from, steps[at + 1]?.[0] ?? run.failure, text);
  }
}

function draw(job) {
  const lives = livesFor(job).filter((life) => life.bars[0][0] <= run.failure);
  const bands = run.bands.filter((band) => band.from <= run.failure).slice(-MOST_BARS);
  const steps = run.steps.slice(-MOST_BARS);
  const indexes = [
    ...lives.flatMap((life) => life.bars.map(([from]) => from)),
    ...bands.flatMap((band) => [band.from, band.to]),
    ...steps.map(([from]) => from),
  ];
  const moments = indexes.map((index) => run.times[index]).filter((time) => time >= run.began && time <= ended);
  axis = axisThrough([run.began, ...moments, ended]);
  picture.replaceChildren();
  drawSteps(steps, job === undefined && heads.length > MOST_LINEAGES);
  for (const cluster of run.clusters) {
    const isHere = (each) => each.cluster === cluster;
    drawCluster(cluster, lives.filter(isHere), bands.filter(isHere));
  }
}

export function showPicture({ job, event }) {
  if (job !== drawnJob) draw(job);
  drawnJob = job;
  picture.style.setProperty("--moment", `${axis.placeOf(run.times[event])}%`);
}

picture.addEventListener("click", ({ target, clientX }) => {
  if (!target.matches(".bars")) return;
  const { left, width } = target.getBoundingClientRect();
  go({ event: eventNear(axis.timeAt((100 * (clientX - left)) / width)) });
});

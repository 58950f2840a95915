// Drawing what the address asks for, and turning clicks and keys into addresses.
import { addressWith, go, view } from "address";
import { showEvent } from "details";
import { byId, seconds } from "dom";
import { eventAfter, filtered, showEvents } from "list";
import { showObject, versionsFor } from "objects";
import { showPicture } from "picture";
import { bornAt, heads, rowAt, run, titleOf } from "run";

const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const filters = byId("filters");
const controls = [...filters.elements, byId("looking").differing].filter((each) => each.name);
let turn = 0;
let wasStepping = false;

async function draw() {
  const [mine, now, address] = [++turn, view(), location.hash];
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = Boolean(now[control.name]);
    else if (control !== document.activeElement || control.name !== "q") control.value = now[control.name] ?? "";
  }
  const [found, row, object] = await Promise.all([filtered(now), rowAt(now.event), versionsFor(now)]);
  if (mine !== turn) return;
  showPicture(now);
  showEvent(now.event, row);
  showObject(now, object);
  await showEvents(found, now.event);
  if (mine === turn) document.body.dataset.drawn = address;
}

function offerJobs() {
  for (const namesakes of Map.groupBy(heads, (head) => titleOf(run.lives[head])).values()) {
    for (const head of namesakes) {
      const life = run.lives[head];
      const which = namesakes.length > 1 ? ` on ${life.cluster}, from ${seconds(run.times[bornAt(life)])}` : "";
      filters.job.add(new Option(titleOf(life) + which, head));
    }
  }
}

// Where the page is a file, the bundle is the folder that holds it.
function offerReplay() {
  if (location.protocol === "file:") {
    const folder = decodeURIComponent(new URL(".", location).pathname).slice(0, -1);
    byId("folder").textContent = /^[\w@%+=:,./-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
  }
  byId("copy").onclick = async () => {
    getSelection().selectAllChildren(byId("replay"));
    await navigator.clipboard?.writeText(byId("replay").textContent);
    byId("copy").textContent = navigator.clipboard ? "Copied" : "Selected";
  };
}

const changesOf = ({ dataset }) => (dataset.job ? { job: dataset.job, object: "" } : { event: dataset.event, object: "" });

document.addEventListener("click", (click) => {
  const target = click.target.closest("[data-event], [data-job]");
  wasStepping = false;
  if (!target || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  go(changesOf(target));
  byId("details").scrollTop = 0;
});

// So that a link that is copied, or opened in a new tab, has the filters too.
document.addEventListener("pointerdown", ({ target }) => {
  const link = target.closest("a[data-event], a[data-job]");
  if (link) link.href = addressWith(changesOf(link));
});

document.addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" ? (target.checked ? "1" : "") : target.value;
  const changes = { [target.name]: value, ...(target.name === "job" && { object: "" }) };
  go(changes, { isSmall: target.name === "q" && view().q !== "" });
});

document.addEventListener("keydown", (press) => {
  const { key, target } = press;
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  if (target === filters.q && ["Enter", "Escape"].includes(key)) byId("events").focus();
  else if (target.matches("select, input[type=search]")) return;
  else if (key === "/") filters.q.select();
  else if (key === "f") go({ event: run.failure, object: "" });
  else if (key === "Escape") go({ job: "", show: "", cluster: "", q: "", logs: "", setup: "" });
  else if (Object.hasOwn(STEPS, key)) go({ event: eventAfter(view().event, STEPS[key]) }, { isSmall: wasStepping });
  else return;
  wasStepping = Object.hasOwn(STEPS, key);
  press.preventDefault();
});

document.addEventListener("submit", (submission) => submission.preventDefault());
addEventListener("hashchange", draw);
offerJobs();
if (byId("replay")) offerReplay();
await draw();

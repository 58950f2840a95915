// All that says what the page shows is in its address, so that a link, a reload and Back keep it.
import { heads, run } from "run";

const FIELDS = ["event", "job", "show", "cluster", "q", "logs", "setup", "object", "differing"];

const written = () => new URLSearchParams(location.hash.slice(1));

function placeIn(list, text) {
  return /^\d+$/.test(text) && Number(text) < list.length ? Number(text) : undefined;
}

export function view() {
  const fields = Object.fromEntries(FIELDS.map((name) => [name, written().get(name) ?? ""]));
  const job = placeIn(run.lives, fields.job);
  return {
    ...fields,
    event: placeIn(run.times, fields.event) ?? run.failure,
    job: heads.includes(job) ? job : undefined,
    cluster: run.clusters.includes(fields.cluster) ? fields.cluster : "",
    object: placeIn(run.lives, fields.object),
  };
}

export function addressWith(changes) {
  const fields = { ...Object.fromEntries(written()), ...changes };
  if ([undefined, run.failure].includes(fields.event)) fields.event = "failure";
  const kept = FIELDS.filter((name) => (fields[name] ?? "") !== "");
  return `#${new URLSearchParams(kept.map((name) => [name, fields[name]]))}`;
}

// A step that is one of many, such as a letter typed, takes the last one's place in the browser's history.
export function go(changes, { isSmall = false } = {}) {
  location[isSmall ? "replace" : "assign"](addressWith(changes));
}

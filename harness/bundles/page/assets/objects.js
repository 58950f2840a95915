// An object as it was at the chosen moment, beside its original and its copies.
import { add, addPath, byId, seconds } from "dom";
import { bornAt, deletedAt, heads, rowAt, run, titleOf } from "run";

const FIRST = ["status.conditions", "status", "spec", ""];
const ALWAYS_DIFFERENT = /\.(uid|resourceVersion|generation|observedGeneration|\w+Time|creationTimestamp)$/;
const MOST_CHOICES = 500;

// Conditions and the like go by name, so that two objects' rows are the same field.
function flatten(value, path, fields) {
  const members = value && typeof value === "object" ? Object.entries(value) : [];
  if (!members.length) fields.set(path, typeof value === "string" ? value : JSON.stringify(value));
  const names = members.map(([, each]) => each?.type ?? each?.name);
  const isNamed = names.every((name) => typeof name === "string") && new Set(names).size === names.length;
  for (const [at, [key, each]] of members.entries()) {
    const step = Array.isArray(value) ? `[${isNamed ? names[at] : key}]` : `${path && "."}${key}`;
    flatten(each, path + step, fields);
  }
  return fields;
}

function subjectOf(view) {
  const candidates = [view.object, run.subjects[view.event], view.job, ...heads];
  return candidates.find((each) => run.lives[each] && bornAt(run.lives[each]) <= view.event);
}

export async function versionsFor(view) {
  const subject = subjectOf(view);
  const latest = new Map();
  for (const [number, life] of run.lives.entries()) {
    const isKin = life.original === run.lives[subject]?.original && bornAt(life) <= view.event;
    if (isKin && latest.get(life.cluster) !== subject) latest.set(life.cluster, number);
  }
  const versions = run.clusters
    .filter((cluster) => latest.has(cluster))
    .map(async (cluster) => {
      const index = run.changes.findLast((each) => each <= view.event && run.subjects[each] === latest.get(cluster));
      return { cluster, index, row: await rowAt(index) };
    });
  return { subject, versions: await Promise.all(versions) };
}

function offerObjects(view, subject) {
  const select = byId("looking").object;
  select.replaceChildren();
  const isOffered = (life) =>
    bornAt(life) <= view.event && life.kind !== "Event" && (view.job === undefined || life.head === view.job);
  const offered = [...run.lives.keys()].filter((number) => isOffered(run.lives[number])).slice(-MOST_CHOICES);
  const numbers = [...new Set([...offered, subject ?? -1])].filter((number) => number >= 0);
  for (const cluster of run.clusters) {
    const group = Object.assign(add(select, "optgroup"), { label: cluster });
    for (const number of numbers.filter((each) => run.lives[each].cluster === cluster)) {
      const gone = deletedAt(run.lives[number]) <= view.event ? ", deleted" : "";
      group.append(new Option(`${titleOf(run.lives[number])} on ${cluster}${gone}`, number));
    }
  }
  select.value = subject;
}

export function showObject(view, { subject, versions }) {
  const table = byId("object");
  table.replaceChildren();
  byId("moment").textContent = `As it was at ${seconds(run.times[view.event])}`;
  offerObjects(view, subject);
  const heading = add(table, "tr");
  add(heading, "td");
  for (const { cluster, index, row } of versions) {
    const cell = add(heading, "th", row.sort === "deleted" ? "deleted" : "", `${cluster} `);
    const link = add(cell, "a", "", `${row.sort} at ${seconds(run.times[index])} by ${row.by}`);
    Object.assign(link, { href: `#event=${index}` }).dataset.event = index;
  }
  const columns = versions.map(({ row }) => flatten(row.object, "", new Map()));
  const rank = (path) => FIRST.findIndex((start) => path.startsWith(start));
  const paths = [...new Set(columns.flatMap((each) => [...each.keys()]))];
  for (const path of paths.sort((one, other) => rank(one) - rank(other) || one.localeCompare(other, "en"))) {
    const values = columns.map((each) => each.get(path));
    const differs = new Set(values).size > 1 && !ALWAYS_DIFFERENT.test(path);
    if (view.differing && !differs) continue;
    const line = add(table, "tr", differs ? "differs" : "");
    addPath(line, path);
    for (const value of values) add(line, "td", "", value ?? "");
  }
}

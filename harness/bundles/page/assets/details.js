// The chosen event in full.
import { add, addPath, byId, seconds } from "dom";
import { headOf, heads, run, titleOf } from "run";

export function showEvent(index, row) {
  const section = byId("event");
  byId("failure").hidden = index !== run.failure;
  section.hidden = index === run.failure;
  section.replaceChildren();
  const back = add(section, "a", "back", "← Verdict");
  Object.assign(back, { href: "#event=failure" }).dataset.event = "failure";
  add(section, "h2", row.sort, row.title);
  const cluster = run.clusters[run.lanes[index]];
  const facts = [`At ${seconds(run.times[index])}`, cluster && `on ${cluster}`, row.by && `by ${row.by}`];
  const about = add(section, "p", "", `${facts.filter(Boolean).join(", ")}. `);
  if (heads.includes(headOf(index))) {
    const link = add(about, "a", "", `Follow ${titleOf(run.lives[headOf(index)])}`);
    Object.assign(link, { href: `#job=${headOf(index)}` }).dataset.job = headOf(index);
  }
  const step = run.steps.findLast(([from]) => from <= index);
  if (step && step[0] !== index) add(add(section, "p", "quiet", "The test was at "), "code", "", step[1]);
  if (row.news) add(section, "div", "text", row.news);
  const table = add(section, "table", "diff");
  const isCondition = ([path]) => path.startsWith("status.conditions");
  for (const [path, before, now] of (row.diff ?? []).toSorted((one, other) => isCondition(other) - isCondition(one))) {
    const line = add(table, "tr");
    addPath(line, path);
    const cell = add(line, "td");
    if (before !== null) add(cell, "del", "", before);
    if (now !== null) add(cell, "ins", "", now);
  }
}

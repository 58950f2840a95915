// The run's data. The outline has a little about every row, and the rest is unpacked as it is needed.
import { byId } from "dom";

async function unpack(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const run = await unpack(byId("outline"));
const packed = document.querySelectorAll(".chunk");
const chunks = [];

function chunk(number) {
  chunks[number] ??= unpack(packed[number]);
  return chunks[number];
}

export async function rowAt(index) {
  return (await chunk(Math.floor(index / run.rowsPerChunk)))[index % run.rowsPerChunk];
}

export async function allRows() {
  return (await Promise.all(Array.from(packed, (_, number) => chunk(number)))).flat();
}

export const headOf = (index) => run.lives[run.subjects[index]]?.head;
export const titleOf = (life) => `${life.kind} ${life.name}`;
export const bornAt = (life) => life.bars[0][0];
export const deletedAt = (life) => (life.bars.at(-1)[1] === "deleted" ? life.bars.at(-1)[0] : Infinity);

// The lineages that can be chosen, as places in `run.lives`. Those that the failure names come first, and then jobs.
function findHeads() {
  const ranks = new Map();
  for (const life of run.lives.filter((each) => ["job", "workload", "object"].includes(each.part))) {
    const rank = (life.isNamed ? 0 : 2) + (life.part === "object" ? 1 : 0);
    ranks.set(life.head, Math.min(rank, ranks.get(life.head) ?? rank));
  }
  return [...ranks.keys()].sort((one, other) => ranks.get(one) - ranks.get(other) || one - other);
}

export const heads = findHeads();

// Everything from the run goes into the page through here, as text and never as markup.

export const byId = (id) => document.getElementById(id);

export function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

export const seconds = (time) => `${time.toFixed(3)} s`;

// A path may wrap at its dots, and not in the middle of a name.
export function addPath(line, path) {
  const cell = add(line, "th");
  for (const step of path.split(/(?=[.[])/)) cell.append(step, document.createElement("wbr"));
}

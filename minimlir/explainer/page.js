// Shows one op of the source and one step of the compiler. Text enters only as text nodes.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { ops, stages } = data;
const lines = data.lines.map(([op, text]) => ({ op, text, key: `${op} ${text.trim()}` }));
const expand = (runs) => runs.flatMap(([first, last]) => lines.slice(first, last + 1));
const source = expand(data.source);
for (const stage of stages) stage.lines = expand(stage.lines);
const cards = [...document.querySelectorAll("#cards > div")];
const opsOf = (list) => [...new Set(list.map((card) => Number(card.dataset.op)))];
const views = opsOf(cards);
const failing = opsOf(cards.filter((card) => card.querySelector(".warning")));
const everyOp = Object.keys(ops).map(Number).filter(Boolean);
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const LINES_IN_BLOCK = 200; // The browser lays out only the blocks that are in sight.
let op, step, marks;

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function fill(listing, rows) {
  const size = rows.length > 5 * LINES_IN_BLOCK ? LINES_IN_BLOCK : Infinity;
  listing.replaceChildren();
  for (let at = 0; at < rows.length; at += size) {
    listing.append(make("div", size === Infinity ? "" : "block", ...rows.slice(at, at + size)));
  }
}

function row(line, margin) {
  const element = make("p", "", make("i", "", margin), line.text);
  if (line.op) element.dataset.op = line.op;
  return element;
}

// Scrolls `box`, and nothing around it, until the elements are in its middle, or the first is.
function reveal(box, elements) {
  if (!elements.length) return;
  const [frame, first, last] = [box, elements[0], elements.at(-1)].map((e) => e.getBoundingClientRect());
  if (first.top < frame.top + 24 || last.bottom > frame.bottom) {
    box.scrollTop += first.top - frame.top - Math.max(40, (frame.height - last.bottom + first.top) / 2);
  }
  const margin = box.querySelector("th")?.offsetWidth ?? 0; // The row labels cover this much.
  if (first.left < frame.left + margin || last.right > frame.right) {
    box.scrollLeft += first.left - frame.left - margin - 8;
  }
}

// The ops that use a view, also through other views.
function usersOf(view) {
  const found = new Set(ops[view]?.users);
  for (const user of found) for (const next of ops[user].users) found.add(next);
  return found;
}

function mark(listing, users) {
  for (const line of listing.querySelectorAll("[data-op]")) {
    line.classList.toggle("own", Number(line.dataset.op) === op);
    line.classList.toggle("user", users.has(Number(line.dataset.op)));
  }
  const own = runsOf(listing, ".own");
  const runs = own.length ? own : runsOf(listing, ".user");
  // It opens where most of the work is, and not on a constant that has been hoisted far away.
  const work = (run) => run.filter((line) => !/[. ]constant\b/.test(line.textContent)).length;
  const best = runs.reduce((a, b) => (work(b) > work(a) ? b : a), runs[0] ?? []);
  reveal(listing, best);
  return { runs, at: runs.indexOf(best) };
}

// The marked lines, in groups of neighbours.
function runsOf(listing, kind) {
  const runs = [];
  for (const line of listing.querySelectorAll(kind)) {
    if (line.previousElementSibling?.matches(kind)) runs.at(-1).push(line);
    else runs.push([line]);
  }
  return runs;
}

function jump(by) {
  const { runs } = marks;
  marks.at = (marks.at + by + runs.length) % (runs.length || 1);
  reveal($("step"), runs[marks.at] ?? []);
  $("jumps").hidden = runs.length < 2;
  $("place").textContent = `Marked lines, group ${marks.at + 1} of ${runs.length}`;
}

function fate(own, users) {
  const { name, unused } = ops[op];
  if (own[step].length) {
    const same = step && sameLines(own[step], own[step - 1]);
    return `${name} ${same ? "is still" : step ? "became" : "is"} ${plural(own[step].length, "line")}.`;
  }
  const last = own.findLastIndex((list, k) => k < step && list.length) + 1;
  const when = last === step ? "in this step" : `in the step “${stages[last].name}”`;
  if (unused) return `${name} was erased as unused ${when}.`;
  const absorbed = stages[step].lines.some((line) => users.has(line.op));
  return `${name} was ${absorbed ? "folded into its users" : "dropped, or merged with other code,"} ${when}.`;
}

const sameLines = (a, b) => a.length === b.length && a.every((line, k) => line.key === b[k].key);

function folded(title, list, open) {
  const text = make("pre", "", list.map((line) => line.text.trim()).join("\n"));
  return Object.assign(make("details", "", make("summary", "", title), text), { open });
}

function showStep(users) {
  const stage = stages[step];
  const own = stages.map((each) => each.lines.filter((line) => line.op === op));
  buttons.forEach((button, k) => {
    const changes = stages[k].name !== "error" && (!k || !sameLines(own[k], own[k - 1]));
    button.setAttribute("aria-current", k === step);
    button.lastChild.textContent = changes ? own[k].length : "";
  });
  reveal($("steps"), [buttons[step]]);

  const isEdit = step > 0 && !["LLVM", "Stopped"].includes(stage.phase);
  const before = isEdit ? stages[step - 1].lines : stage.lines;
  const [old, now] = [before, stage.lines].map((list) => new Set(list.map((line) => line.key)));
  const report = [make("p", "", make("b", "", stage.name), " ", make("small", "", stage.summary))];
  if (op && stage.name !== "error") {
    const key = stage.lines.some((line) => users.has(line.op)) ? [" ", make("span", "user", "Lines of its users")] : [];
    report.push(make("p", "", make("span", "own", fate(own, users)), ...key));
    if (isEdit && own[step - 1].length && !sameLines(own[step], own[step - 1])) {
      report.push(folded("What it was before", own[step - 1], own[step - 1].length < 4));
    }
  }
  const removed = before.filter((line) => !now.has(line.key));
  if (removed.length) report.push(folded(`${plural(removed.length, "line")} removed; + marks new ones`, removed, false));
  const remarks = stage.remarks.map(([about, text]) => {
    const where = lineNumbers.has(about) ? ` on line ${lineNumbers.get(about)}` : "";
    const isSchedule = stage.name === "schedule-loops";
    const label = make("b", "", (isSchedule ? "Schedule of the nest" : "Remark") + where);
    const words = isSchedule ? text.split("; ").map((each, k) => `\n${k + 1}. ${each}`).join("") : text;
    const remark = make("p", "remark", label, " ", words);
    if (about) remark.dataset.op = about;
    return remark;
  });
  if (remarks.length) report.push(make("div", "remarks", ...remarks));
  $("report").replaceChildren(...report);
  if (remarks.length) mark(report.at(-1), new Set());
  fill($("step"), stage.lines.map((line) => row(line, old.has(line.key) ? "" : "+")));
  marks = mark($("step"), users);
  jump(0);
}

function show(newOp, newStep) {
  [op, step] = [newOp, newStep];
  const users = usersOf(op);
  mark($("source"), new Set());
  for (const card of cards) card.hidden = Number(card.dataset.op) !== op;
  $("no-card").hidden = views.includes(op);
  const grid = cards.find((card) => !card.hidden)?.querySelector(".grid");
  for (const kinds of grid ? [".chosen, .shared", ".stray"] : []) reveal(grid, [...grid.querySelectorAll(kinds)]);
  $("cards").scrollTop = 0;
  const note = make("small", "", "Each step that changes it shows its new count of lines.");
  $("followed").replaceChildren(op ? `Follow ${ops[op].name} down ` : "", note);
  showStep(users);
}

function choose(newOp, newStep) {
  show(newOp, newStep);
  history.replaceState(null, "", `#op=${op}&step=${step}`);
}

function restore() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [wantedOp, wantedStep] = ["op", "step"].map((key) => Number(asked.get(key) ?? NaN));
  const firstStep = stages.at(-1).name === "error" ? stages.length - 1 : 0;
  const firstOp = failing[0] ?? views[0] ?? everyOp[0] ?? 0;
  show(everyOp.includes(wantedOp) ? wantedOp : firstOp, wantedStep in stages ? wantedStep : firstStep);
}

const lineNumbers = new Map(source.map((line, k) => [line.op, k + 1]).reverse());
fill($("source"), source.map((line, k) => {
  const element = row(line, k + 1);
  element.className = failing.includes(line.op) ? "view fails" : views.includes(line.op) ? "view" : "";
  return element;
}));
const buttons = stages.map((stage, k) => {
  if (stage.phase !== stages[k - 1]?.phase) $("steps").append(make("h4", "", stage.phase));
  const remarks = stage.remarks.length ? [make("em", "", plural(stage.remarks.length, "remark"))] : [];
  const button = make("button", "", make("span", "", stage.name), ...remarks, make("b", ""));
  button.addEventListener("click", () => choose(op, k));
  return $("steps").appendChild(button);
});
document.addEventListener("click", (event) => {
  const line = event.target.closest("p[data-op]");
  if (line && getSelection().isCollapsed) choose(Number(line.dataset.op), step);
});
$("previous").addEventListener("click", () => jump(-1));
$("next").addEventListener("click", () => jump(1));
let wasClicked = false;
document.addEventListener("pointerdown", () => (wasClicked = true));
document.addEventListener("keydown", (event) => {
  wasClicked &&= event.key !== "Tab";
  if (event.altKey || event.metaKey || event.ctrlKey) return;
  if (event.key === "n" || event.key === "p") return jump(event.key === "n" ? 1 : -1);
  // Someone who has come to the picture by Tab scrolls it with the arrows.
  if (event.target.matches(".grid") && !wasClicked) return;
  const stops = event.shiftKey || !views.length ? everyOp : views;
  const move = {
    ArrowUp: [stops.findLast((each) => each < op) ?? op, step],
    ArrowDown: [stops.find((each) => each > op) ?? op, step],
    ArrowLeft: [op, Math.max(step - 1, 0)],
    ArrowRight: [op, Math.min(step + 1, stages.length - 1)],
    Home: [stops[0] ?? op, step],
    End: [stops.at(-1) ?? op, step],
  }[event.key];
  if (!move) return;
  event.preventDefault();
  choose(...move);
});
addEventListener("hashchange", restore);
restore();

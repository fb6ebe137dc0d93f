// Names from clusters reach the page only as text nodes.
"use strict";

const PAGE = 50; // clusters
const FEW = 6; // so few clusters are the columns, and the packages are the rows
const narrow = matchMedia("(max-width: 700px)");
const paper = matchMedia("print");
const byId = (id) => document.getElementById(id);
const { states, isNarrowed, clusters: packed, pool } = JSON.parse(byId("data").textContent);

function element(tag, attributes, ...children) {
  const isDrawn = ["svg", "line", "circle", "polygon", "text"].includes(tag);
  const node = isDrawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// The data

function unpackOperator(number) {
  const [
    name, namespace, machine, state, version, channel, catalog, approval, target, latest,
    supportEnds, hops, needsAttention, hasHigher, codes, why, path, causes, warnings,
  ] = pool[number];
  const flag = causes.map((cause) => pool[cause]).find(([severity]) => severity === "warning");
  return {
    name, namespace, machine, state, version, channel, catalog, approval, target, latest,
    supportEnds, hops, needsAttention, hasHigher, codes, why, path, causes, warnings,
    flag: flag && flag[1] !== state ? flag[1] : "",
    words: [name, namespace, machine, state, version, channel, ...codes].join(" ").toLowerCase(),
  };
}

const operators = new Map();
const clusters = packed.map(([name, openshift, minor, asOf, error, numbers]) => {
  for (const number of numbers) {
    if (!operators.has(number)) operators.set(number, unpackOperator(number));
  }
  return { name, openshift, minor, asOf, error, operators: numbers.map((n) => operators.get(n)) };
});

// Compares lists of operators: more of a worse state come first.
function worstFirst(one, other) {
  const at = one.tally.findIndex((number, place) => number !== other.tally[place]);
  return at < 0 ? 0 : other.tally[at] - one.tally[at];
}

function tallyOf(some, hasError) {
  const tally = [Number(hasError), ...states.map(() => 0)];
  for (const one of some) {
    if (one.needsAttention) tally[1 + states.indexOf(one.state)] += 1;
  }
  return tally;
}

// The filters

const tiles = [...byId("states").children];
let page = 0;
let matching = [];

function filter() {
  const wanted = tiles.filter((tile) => tile.ariaPressed === "true").map((tile) => tile.value);
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const code = byId("code").value;
  const minor = byId("platform").value;
  const needsAttention = byId("attention").checked;
  matching = [];
  for (const cluster of clusters) {
    if (minor && cluster.minor !== minor) continue;
    const others = words.filter((word) => !cluster.name.toLowerCase().includes(word));
    const own = cluster.operators.filter(
      (one) =>
        (!wanted.length || wanted.includes(one.state)) &&
        (!code || one.codes.includes(code)) &&
        (!needsAttention || one.needsAttention) &&
        others.every((word) => one.words.includes(word)),
    );
    const isUnread = cluster.error && (!wanted.length || wanted.includes("unchecked"));
    const isEmpty = !cluster.operators.length && !isNarrowed && !wanted.length && !needsAttention;
    if (own.length || ((isUnread || isEmpty) && !others.length && !code)) {
      matching.push({ cluster, own, tally: tallyOf(own, Boolean(cluster.error)) });
    }
  }
  matching.sort(worstFirst);
  const terms = [...wanted, ...words, code, minor, needsAttention && "needs attention"];
  byId("shown").dataset.terms = terms.filter(Boolean).join(", ");
  for (const section of document.querySelectorAll(".whole")) section.hidden = terms.some(Boolean);
  page = 0;
  draw();
}

// The matrix

function cell(cluster, one, label, isAmbiguous) {
  const place = one.machine || one.namespace;
  const button = element(
    "button",
    {
      type: "button",
      class: `cell ${one.state}`,
      tabindex: -1,
      "aria-label": [`${one.name} ${one.version}`, cluster.name, place, one.state, one.flag]
        .filter(Boolean)
        .join(", "),
    },
    element("span", { class: "name" }, label),
    element("b", {}, one.state),
    element("span", {}, one.version || "not installed"),
    isAmbiguous && element("span", {}, place),
    one.flag && element("span", { class: "flag" }, one.flag),
  );
  button.addEventListener("click", () => explain(cluster, one));
  return button;
}

function heading(scope, name, remark) {
  return element("th", { scope }, element("span", {}, name), remark && element("small", {}, remark));
}

function remarkOn({ cluster, own }) {
  if (cluster.error) return "not checked";
  return own.length ? cluster.openshift && `OpenShift ${cluster.openshift}` : "no operators";
}

function draw(isForPaper = paper.matches) {
  const shown = isForPaper ? matching : matching.slice(page * PAGE, (page + 1) * PAGE);
  const groups = shown.map(({ own }) => groupedByName(own));
  const names = [...groupedByName(shown.flatMap(({ own }) => own))]
    .map(([name, some]) => ({ name, tally: tallyOf(some, false) }))
    .sort((one, other) => worstFirst(one, other) || one.name.localeCompare(other.name))
    .map(({ name }) => name);
  const isList = isForPaper || narrow.matches || clusters.length === 1;
  const isTurned = shown.length <= FEW && names.length > FEW && !isList;
  const cells = (at, name) => {
    const some = groups[at].get(name) ?? [];
    const buttons = some.map((one) => cell(shown[at].cluster, one, name, some.length > 1));
    return (some.length || !isList) && element("td", {}, buttons);
  };
  const ofCluster = (scope) => (one) => heading(scope, one.cluster.name, remarkOn(one));
  const ofPackage = (scope) => (name) => heading(scope, name);
  const rows = isTurned
    ? names.map((name) => [ofPackage("row")(name), shown.map((_, at) => cells(at, name))])
    : shown.map((one, at) => [ofCluster("row")(one), names.map((name) => cells(at, name))]);
  const columns = isTurned ? shown.map(ofCluster("col")) : names.map(ofPackage("col"));
  byId("matrix").replaceChildren(
    element("thead", {}, element("tr", {}, heading("col", isTurned ? "Package" : "Cluster"), columns)),
    element("tbody", {}, rows.map((row) => element("tr", {}, ...row))),
  );
  byId("matrix").querySelector(".cell")?.setAttribute("tabindex", 0);
  byId("explorer").classList.toggle("cards", isList);
  byId("scroller").hidden = !shown.length;
  byId("scroller").scrollTo(0, 0);
  drawPager(shown.length);
}

function groupedByName(some) {
  const groups = new Map();
  for (const one of some) {
    if (!groups.has(one.name)) groups.set(one.name, []);
    groups.get(one.name).push(one);
  }
  return groups;
}

function drawPager(size) {
  const total = matching.reduce((sum, { own }) => sum + own.length, 0);
  const { terms } = byId("shown").dataset;
  const isPaged = size < matching.length;
  const part = isPaged ? `; these are ${page * PAGE + 1} to ${page * PAGE + size}` : "";
  const found = `${count(total, "operator")} in ${count(matching.length, "cluster")}`;
  byId("shown").textContent = matching.length
    ? `${found}${terms ? ` for ${terms}` : ""}, the worst first${part}.`
    : `Nothing ${isNarrowed ? "that this report lists " : ""}matches${terms ? ` ${terms}` : ""}.`;
  byId("previous").hidden = byId("next").hidden = !isPaged;
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= matching.length;
}

// One cell is in the tab order, and the arrow keys reach the others.
function neighbour(button, key) {
  const all = [...byId("matrix").querySelectorAll(".cell")];
  const at = all.indexOf(button);
  const row = [...button.closest("tr").querySelectorAll(".cell")];
  if (key === "Home" || key === "End") return row.at(key === "Home" ? 0 : -1);
  if (key === "ArrowLeft" || key === "ArrowRight") return all[at + (key === "ArrowLeft" ? -1 : 1)];
  if (key !== "ArrowUp" && key !== "ArrowDown") return undefined;
  const onward = key === "ArrowUp" ? all.slice(0, at).reverse() : all.slice(at + 1);
  const from = button.getBoundingClientRect();
  const boxes = onward.map((one) => ({ one, box: one.getBoundingClientRect() }));
  const isApart = (box, other) => box.top >= other.bottom || box.bottom <= other.top;
  const beyond = boxes.filter(({ box }) => isApart(box, from));
  const line = beyond.filter(({ box }) => !isApart(box, beyond[0].box));
  const distance = ({ box }) => Math.abs(box.left - from.left);
  return line.sort((one, other) => distance(one) - distance(other))[0]?.one;
}

// One operator

function explain(cluster, one) {
  const facts = {
    State: element("span", { class: `badge ${one.state}` }, one.state),
    Namespace: one.namespace,
    Machine: one.machine,
    Channel: one.channel,
    Catalog: one.catalog,
    Approval: one.approval,
    "Support ends": one.supportEnds,
    OpenShift: cluster.openshift,
    "As of": cluster.asOf,
  };
  const listed = Object.entries(facts).filter(([, value]) => value);
  const path = pool[one.path];
  const why = pool[one.why];
  byId("subject").textContent = `${one.name} ${one.version} in ${cluster.name}`;
  byId("story").replaceChildren(
    element("dl", {}, listed.map(([name, value]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
    picture(one, path),
    element("p", {}, why),
    element("p", { class: "muted" }, path.length > 1 && `${count(path.length, "hop")}: ${path.join(", ")}`),
    ...one.causes.flatMap((number) => cause(cluster, ...pool[number])),
    ...one.warnings.map((number) =>
      element("p", {}, element("b", { class: "warning" }, "Warning: "), pool[number])),
  );
  byId("details").showModal();
  byId("details").scrollTo(0, 0);
}

function cause(cluster, severity, code, message, fixes) {
  const [headline, ...lines] = message.split("\n");
  const indented = (line) => {
    const style = `margin: .15em 0 0 ${line.search(/\S/) / 2}em`;
    return element("p", { style }, line.trim());
  };
  return [
    element("h3", {}, element("span", { class: severity }, `${code}: `), headline),
    ...lines.map(indented),
    ...fixes.flatMap(([summary, caveats, command], at) => [
      element("p", {}, element("b", {}, at ? "Or" : `Fix in ${cluster.name}`),
        caveats && element("b", { class: "error" }, ` (${caveats})`), `: ${summary}`),
      ...(command ? [element("pre", { tabindex: 0 }, command)] : []),
    ]),
  ];
}

// The installed version, the hops of the plan, and the latest version if that lies beyond them.
function picture(one, path) {
  const most = narrow.matches ? 3 : 6;
  const hops = path.length ? path : [one.target].filter(() => one.hops);
  const stops = [{ label: one.version || "none", role: "installed", kind: "here", hops: 0 }];
  hops.forEach((label, at) => {
    const isLast = at === hops.length - 1;
    const role = isLast ? "plan ends" : "";
    if (isLast || at < most - 2 - one.hasHigher) {
      stops.push({ label, role, kind: "", hops: isLast ? one.hops : at + 1 });
    }
  });
  if (one.hasHigher) stops.push({ label: one.latest, role: "latest", kind: "off" });
  const step = Math.max(110, ...stops.map(({ label }) => 7.5 * label.length + 16));
  const parts = stops.map(({ label, role, kind, hops: far }, at) => {
    const x = step * (at + 0.5);
    const length = at && far - stops[at - 1].hops;
    const remark = kind === "off" ? "not reached" : length > 1 && `${length} hops`;
    return [
      at && element("line", { x1: x - step + 12, y1: 30, x2: x - 14, y2: 30, class: kind }),
      at && kind !== "off" && element("polygon", { points: `${x - 10},30 ${x - 19},25 ${x - 19},35` }),
      remark && element("text", { x: x - step / 2, y: 20, class: "role" }, remark),
      element("circle", { cx: x, cy: 30, r: 7, class: kind }),
      element("text", { x, y: 56 }, label),
      element("text", { x, y: 71, class: "role" }, role),
    ];
  });
  const width = step * stops.length;
  const about = stops.map(({ label, role }) => `${label} ${role}`.trim()).join(", then ");
  const attributes = { width, height: 78, viewBox: `0 0 ${width} 78`, role: "img", "aria-label": about };
  return element("svg", attributes, parts);
}

// The events

for (const medium of [narrow, paper]) medium.addEventListener("change", () => draw());
addEventListener("beforeprint", () => draw(true));
addEventListener("afterprint", () => draw(false));

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    tile.ariaPressed = String(tile.ariaPressed !== "true");
    filter();
  });
}
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("reset", () => {
  for (const tile of tiles) tile.ariaPressed = "false";
  setTimeout(filter); // the fields are cleared after this event
});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    page += step;
    draw();
    if (byId(id).disabled) byId(step > 0 ? "previous" : "next").focus();
  });
}
byId("matrix").addEventListener("focusin", ({ target }) => {
  byId("matrix").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  target.setAttribute("tabindex", 0);
});
byId("matrix").addEventListener("keydown", (event) => {
  const other = !event.altKey && !event.metaKey && neighbour(event.target, event.key);
  if (other) {
    event.preventDefault();
    other.focus();
  }
});
byId("details").addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const box = target.getBoundingClientRect();
  const isOutside = x < box.left || x > box.right || y < box.top || y > box.bottom;
  if (target === byId("details") && isOutside) target.close();
});

byId("explorer").hidden = false;
filter();

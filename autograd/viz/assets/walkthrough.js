// Shows one slide at a time. What the graph shows depends only on which, so any jump is safe.
"use strict";

const PAUSE = 1800; // milliseconds a slide, when playing

const find = (id) => document.getElementById(id);
const graph = find("graph");
const svg = graph.querySelector("svg");
const { width, height } = svg.viewBox.baseVal;
const nodes = [...svg.querySelectorAll(".node")];
const edges = [...svg.querySelectorAll(".edge")];
const slides = [...document.querySelectorAll("section")].map((section) => ({
  section,
  ...JSON.parse(section.dataset.slide),
}));
const last = slides.length - 1;
const isForward = (slide) => slide.phase === "Forward" || slide.phase === "Loss";
const isBackward = (slide) => slide.phase === "Backward";
let current = 0;
let timer = null;

function show(index) {
  current = Math.max(0, Math.min(last, index));
  const slide = slides[current];
  const past = slides.slice(0, current + 1);
  const future = slides.slice(current + 1);

  for (const node of nodes) {
    const about = (each) => each.boxes.includes(node.id);
    const [number, gradient] = [...node.querySelectorAll("text")].slice(-2);
    const latest = past.filter(isBackward).findLast(about);
    const pending = future.filter(isForward).some(about) && !node.classList.contains("fold");
    number.classList.toggle("unknown", pending);
    gradient.classList.toggle("unknown", !latest && current < last);
    if (latest?.gradient) gradient.textContent = `grad ${latest.gradient}`;
    node.classList.toggle("current", about(slide));
  }
  for (const edge of edges) {
    const about = (each) => each.edges.includes(edge.id);
    const passed = past.filter(isBackward).some(about);
    for (const part of edge.querySelectorAll(".slope")) part.classList.toggle("unknown", !passed);
    edge.classList.toggle("current", about(slide));
    if (about(slide)) edge.parentNode.append(edge); // on top of the rest
  }

  for (const each of slides) each.section.hidden = each !== slide;
  document.body.classList.toggle("returning", isBackward(slide) || current === last);
  document.body.classList.toggle("upright", width < 1.6 * height || current === last);
  find("status").textContent = `Step ${current + 1} of ${slides.length} · ${slide.phase}`;
  find("place").value = current;
  // Not `disabled`: a disabled button that has the focus swallows the arrow keys.
  find("back").ariaDisabled = current === 0;
  find("next").ariaDisabled = current === last;
  if (current === last) pause();
  follow(slide);
}

// Scroll the graph, and never the page around it, to what is lit.
function follow(slide) {
  const lit = slide.edges.length === 1 ? [...slide.boxes, ...slide.edges] : slide.boxes;
  const view = graph.getBoundingClientRect();
  const shift = (low, high, start, end) =>
    low < start || high > end ? (low + high - start - end) / 2 : 0;
  if (!lit.length) return;
  const boxes = lit.map((id) => find(id).getBoundingClientRect());
  const span = (low, high, room) => {
    const all = [Math.min(...boxes.map((b) => b[low])), Math.max(...boxes.map((b) => b[high]))];
    return all[1] - all[0] <= room ? all : [boxes[0][low], boxes[0][high]];
  };
  graph.scrollBy(
    shift(...span("left", "right", view.width), view.left, view.right),
    shift(...span("top", "bottom", view.height), view.top, view.bottom),
  );
}

function pause() {
  clearInterval(timer);
  timer = null;
  find("play").textContent = "Play";
}

function play() {
  timer = setInterval(() => show(current + 1), PAUSE);
  find("play").textContent = "Pause";
  show(current === last ? 0 : current + 1);
}

function go(index) {
  pause();
  show(index);
}

// A node's first step in the pass that is showing. Clicking again goes round its other steps.
function visit(node) {
  const own = slides.filter(
    (slide) => (isForward(slide) || isBackward(slide)) && slide.boxes.includes(node.id),
  );
  const here = own.indexOf(slides[current]);
  const going = current === last || isBackward(slides[current]) ? isBackward : isForward;
  go(slides.indexOf(here < 0 ? (own.find(going) ?? own[0]) : own[(here + 1) % own.length]));
}

for (const node of nodes) {
  node.setAttribute("tabindex", 0);
  node.setAttribute("role", "button");
  node.onclick = () => visit(node);
  node.onkeydown = (event) => {
    if (event.key === "Enter") visit(node);
  };
}
// Graphviz draws an edge as its lines, its two arrows, and then its label.
for (const edge of edges) {
  const parts = [...edge.children];
  const first = parts.findIndex((part) => part.tagName === "polygon");
  const kinds = [["arrow", "back"], ["arrow", "onward"]];
  parts.forEach((part, i) => part.classList.add(...(i < first ? ["line"] : (kinds[i - first] ?? ["slope"]))));
}
find("back").onclick = () => go(current - 1);
find("next").onclick = () => go(current + 1);
find("play").onclick = () => (timer === null ? play() : pause());
find("place").max = last;
find("place").oninput = (event) => go(Number(event.target.value));
document.onkeydown = (event) => {
  const to = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
  if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(to);
};

// A graph may shrink a little to fit. One so tall that it must scroll anyway keeps its size.
svg.style.setProperty("--least", `${width * (height > 700 ? 1 : 0.8)}px`);
svg.style.setProperty("--most", `${width * 1.5}px`);
svg.style.setProperty("--shape", width / height);

// In a notebook, take its theme and just the height that is needed.
if (window.frameElement) {
  document.body.classList.add("framed");
  const theme = () => {
    const light = parent.document.body.dataset.jpThemeLight;
    if (light) document.documentElement.style.colorScheme = light === "true" ? "light" : "dark";
  };
  new MutationObserver(theme).observe(parent.document.body, { attributes: true });
  theme();
  new ResizeObserver(() => {
    if (document.body.offsetHeight) frameElement.style.height = `${document.body.offsetHeight + 1}px`;
  }).observe(document.body);
}
show(0);

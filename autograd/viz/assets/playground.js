// Draws the frames that playground.py makes, and sends back what the reader asks for.
// Text from the kernel goes in as text. The one exception is a walkthrough, which escapes its own.

const FRAME_MS = 33; // any faster and the learning is over before it is seen
const TILE = 30;
const MARKS = [
  "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
  "m-2.9-2.9h5.8v5.8h-5.8z",
  "m0-4l3.8 6.8h-7.6z",
  "m0-4l4 4l-4 4l-4-4z",
  "m0 4l3.8-6.8h-7.6z",
];

const PAGE = `
  <div class="agp-row">
    <button data-do="play" class="agp-main">Play</button>
    <button data-do="step" title="Train for one epoch">Step</button>
    <button data-do="reset" title="Go back to this seed's starting weights">Reset</button>
    <span class="agp-status"></span>
  </div>
  <div class="agp-row agp-settings">
    <label>Data<select name="data"></select></label>
    <label>Hidden layers<input name="layers" title="Widths, such as 8, 8"></label>
    <label>Activation<select name="activation"></select></label>
    <label>Optimiser<select name="optimizer"></select></label>
    <label>Rate<input name="lr" type="number" min="0" step="any"></label>
    <label>Batch<input name="batch_size" type="number" min="1"></label>
    <label>Seed<input name="seed" type="number" min="0"></label>
  </div>
  <p class="agp-message" role="alert"></p>
  <div class="agp-panels">
    <figure class="agp-network">
      <div class="agp-stack"><svg aria-hidden="true"></svg><div class="agp-tiles"></div></div>
      <figcaption>Each tile is one neuron's response over the plane: blue is high and orange is
        low. Thicker lines are larger weights, and dashed orange ones are negative.</figcaption>
    </figure>
    <figure class="agp-plane">
      <div class="agp-stack">
        <canvas></canvas><svg viewBox="0 0 300 300" role="img" aria-label="The data"></svg>
      </div>
      <figcaption></figcaption>
      <svg class="agp-loss" viewBox="0 0 300 70" role="img" aria-label="Loss by epoch">
        <polyline></polyline><text x="296" y="12"></text>
      </svg>
    </figure>
  </div>
  <div class="agp-row">
    <span>Click a point to walk through its backpropagation, or give its row:</span>
    <input class="agp-point" type="number" min="0" value="0" aria-label="Row">
    <button class="agp-open">Open</button>
  </div>
  <div class="agp-lesson" hidden>
    <div class="agp-row"><b></b><button data-do="close">Close</button></div>
    <div class="agp-page"></div>
  </div>`;

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function paint(canvas, bytes) {
  const side = Math.sqrt(bytes.byteLength / 4);
  const pixels = new Uint8ClampedArray(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (canvas.width !== side) canvas.width = canvas.height = side;
  canvas.getContext("2d").putImageData(new ImageData(pixels, side), 0, 0);
}

const short = (number) => String(Number(number.toPrecision(4)));

// An empty box stays empty, for the kernel to refuse: Number() would make it 0.
const entered = ({ type, value }) => (type === "number" && value ? Number(value) : value);

// Lays out a network of these widths, and returns the function that shows a frame on it.
function layOut(figure, widths) {
  const height = Math.max(320, Math.max(...widths) * (TILE + 4));
  const x = (layer) => 5 + (90 * layer) / (widths.length - 1); // per cent
  const y = (layer, unit) => (height * (unit + 0.5)) / widths[layer];
  const lines = [];
  const tiles = [];
  widths.forEach((width, layer) => {
    const last = layer === widths.length - 1;
    for (let unit = 0; unit < width; unit++) {
      const tile = document.createElement(layer && !last ? "canvas" : "span");
      if (!layer) tile.textContent = "x" + "₁₂"[unit];
      if (last) tile.textContent = "y" + (width > 1 ? "₁₂₃₄₅₆₇"[unit] : "");
      tile.style.cssText = `left: ${x(layer)}%; top: ${y(layer, unit)}px; --side: ${TILE}px`;
      tiles.push(tile);
      for (let from = 0; layer && from < widths[layer - 1]; from++) {
        const start = { x1: `${x(layer - 1)}%`, y1: y(layer - 1, from) };
        lines.push(shape("line", { ...start, x2: `${x(layer)}%`, y2: y(layer, unit) }));
      }
    }
  });
  figure.querySelector(".agp-stack").style.height = `${height}px`;
  figure.querySelector("svg").replaceChildren(...lines);
  figure.querySelector(".agp-tiles").replaceChildren(...tiles);
  const canvases = figure.querySelectorAll("canvas");

  return (frame) => {
    frame.neurons.flat().forEach((bytes, i) => paint(canvases[i], bytes));
    frame.weights.flat(2).forEach((weight, i) => {
      lines[i].setAttribute("stroke-width", 0.2 + 3.5 * Math.tanh(Math.abs(weight) / 4));
      lines[i].classList.toggle("agp-negative", weight < 0);
    });
  };
}

function drawLosses(svg, losses) {
  const top = Math.max(...losses, 1e-300);
  const place = (loss, i) => `${(300 * i) / (losses.length - 1)},${68 - 66 * (loss / top)}`;
  svg.querySelector("polyline").setAttribute("points", losses.map(place).join(" "));
  const peak = losses.length ? `, peak ${short(top)}` : "";
  svg.querySelector("text").textContent = `loss by epoch${peak}`;
}

function drawPoints(figure, { points, classes, colours, ranges }) {
  const mark = (x, y, kind) =>
    shape("path", { d: `M${x} ${y}${MARKS[kind % MARKS.length]}`, fill: colours[kind] });
  const marks = points.map(([x, y, kind], row) => {
    const point = mark(300 * x, 300 * (1 - y), kind);
    point.dataset.row = row;
    point.append(shape("title", {}, `row ${row}, class ${classes[kind]}`));
    return point;
  });
  figure.querySelector(".agp-stack svg").replaceChildren(...marks);
  const keys = classes.flatMap((name, kind) => {
    const key = shape("svg", { viewBox: "-5 -5 10 10", class: "agp-key" });
    key.append(mark(0, 0, kind));
    return [key, `${name} `];
  });
  figure.querySelector("figcaption").replaceChildren(...keys, `· ${ranges}`);
}

function render({ model, el }) {
  const root = document.createElement("div");
  root.className = "ag-playground";
  root.dataset.lmSuppressShortcuts = "true"; // keys typed here are not notebook commands
  root.innerHTML = PAGE;
  el.append(root);
  const find = (selector) => root.querySelector(selector);
  let showNetwork, laidOut, timer, opening;
  let asked = 0;

  function configure({ target }) {
    model.send({ do: "configure", changes: { [target.name]: entered(target) } });
  }

  function open(row) {
    opening = true;
    model.send({ do: "open", point: row });
  }

  // Only those that changed, unless told otherwise: the reader may be typing in the next box.
  function showSettings(all) {
    for (const [name, value] of Object.entries(model.get("scene").settings)) {
      const control = find(`[name=${name}]`);
      const text = [value].flat().join(", ");
      if (all || control.dataset.setting !== text) control.value = control.dataset.setting = text;
    }
  }

  function showScene() {
    showSettings(false);
    drawPoints(find(".agp-plane"), model.get("scene"));
  }

  function showFrame() {
    const frame = model.get("frame");
    if (frame.error) showSettings(true); // a refused setting must not stay on show
    const widths = [2, ...frame.weights.map((layer) => layer.length)];
    if (laidOut !== `${widths}`) showNetwork = layOut(find(".agp-network"), widths);
    laidOut = `${widths}`;
    showNetwork(frame);
    paint(find(".agp-plane canvas"), frame.boundary);
    drawLosses(find(".agp-loss"), frame.losses);

    const loss = frame.epoch ? ` · loss ${short(frame.losses.at(-1))}` : "";
    const right = Math.floor(100 * frame.accuracy + 1e-9); // 100% only if it is all of them
    find(".agp-status").textContent = `epoch ${frame.epoch} · ${right}% right${loss}`;
    const hint = "These inputs are far from ±1. Networks learn better if you rescale them.";
    find(".agp-message").textContent = frame.error || (model.get("scene").unscaled ? hint : "");
    const main = find(".agp-main");
    if (main.dataset.do !== (frame.playing ? "pause" : "play")) {
      main.dataset.do = frame.playing ? "pause" : "play";
      main.textContent = frame.playing ? "Pause" : "Play";
    }

    clearTimeout(timer);
    if (frame.playing) timer = setTimeout(tick, asked + FRAME_MS - performance.now(), frame.serial);
  }

  function tick(serial) {
    asked = performance.now();
    model.send({ do: "tick", after: serial });
  }

  function showLesson() {
    const { point, epoch, html = "" } = model.get("lesson");
    find(".agp-lesson").hidden = !html;
    find(".agp-lesson b").textContent = `Row ${point}, with the weights of epoch ${epoch}`;
    // Unlike innerHTML, a fragment runs its scripts.
    find(".agp-page").replaceChildren(document.createRange().createContextualFragment(html));
    if (html) find(".agp-point").value = point;
    if (html && opening) find(".agp-lesson").scrollIntoView({ block: "nearest" });
    opening = false;
  }

  for (const [name, choices] of Object.entries(model.get("scene").choices)) {
    find(`[name=${name}]`).append(...choices.map((choice) => new Option(choice)));
  }
  for (const button of root.querySelectorAll("button[data-do]")) {
    button.onclick = () => model.send({ do: button.dataset.do });
  }
  find(".agp-settings").onchange = configure;
  // Inside a JupyterLab output, Enter fires no change event of its own.
  find(".agp-settings").onkeydown = (event) => {
    if (event.key === "Enter" && event.target.matches("input")) configure(event);
  };
  find(".agp-point").onkeydown = ({ key, target }) => {
    if (key === "Enter") open(entered(target));
  };
  find(".agp-plane .agp-stack svg").onclick = ({ target }) => {
    if (target.dataset.row) open(Number(target.dataset.row));
  };
  find(".agp-open").onclick = () => open(entered(find(".agp-point")));

  const views = Object.entries({ scene: showScene, frame: showFrame, lesson: showLesson });
  for (const [name, show] of views) {
    model.on(`change:${name}`, show);
    show();
  }
  return () => {
    clearTimeout(timer);
    for (const [name, show] of views) model.off(`change:${name}`, show);
  };
}

export default { render };

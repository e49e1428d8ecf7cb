const slider = document.getElementById("slider");
const play = document.getElementById("play");
const plots = [...document.querySelectorAll(".plot")];
const MOMENT_MS = Math.min(700, Math.max(120, 9000 / readings.length));

function read(moment) {
  for (const [id, text] of Object.entries(readings[moment])) {
    document.getElementById(id).textContent = text;
  }
}

// Put one moment in place: see Panel for `moves` and `trail`.
function draw(plot, moment) {
  const data = plot.data.map((trace) => {
    const now = { ...trace };
    if (trace.trail) {
      now.whole ??= trace;
      for (const axis of "xyz") now[axis] = now.whole[axis]?.slice(0, moment + 1);
    }
    for (const [name, values] of Object.entries(trace.moves ?? {})) now[name] = values[moment];
    return now;
  });
  return Plotly.react(plot, data, plot.layout);
}

// A slider can move faster than figures are drawn, so only its latest place counts.
let drawing = drawn;
function show() {
  read(slider.valueAsNumber);
  return (drawing = drawing.then(async () => {
    const moment = slider.value;
    if (document.body.dataset.moment === moment) return;
    await Promise.all(plots.map((plot) => draw(plot, Number(moment))));
    document.body.dataset.moment = moment;
  }));
}

let playing = null;
function pause() {
  playing = null;
  play.textContent = "Play";
}

play.addEventListener("click", async () => {
  if (playing) return pause();
  const turn = (playing = {});
  play.textContent = "Pause";
  let moment = slider.value === slider.max ? 0 : slider.valueAsNumber + 1;
  for (; playing === turn && moment < readings.length; moment++) {
    slider.value = moment;
    await Promise.all([show(), new Promise((done) => setTimeout(done, MOMENT_MS))]);
  }
  if (playing === turn) pause();
});

slider.addEventListener("input", () => {
  pause();
  show();
});

for (const button of document.querySelectorAll(".close-up")) {
  const plot = document.getElementById(button.dataset.plot);
  let other = JSON.parse(button.dataset.layout);
  button.addEventListener("click", () => {
    const { xaxis, yaxis } = plot.layout;
    const shown = { "xaxis.range": [...xaxis.range], "yaxis.range": [...yaxis.range] };
    Plotly.relayout(plot, other);
    other = shown;
    button.textContent = button.textContent === "Close up" ? "Whole path" : "Close up";
  });
}

show();

"use strict";

// Plotly's own toolbar would offer to upload the chart, and with it the user's data.
const PLOT_CONFIG = {
  responsive: true,
  scrollZoom: false, // the wheel scrolls the page
  displaylogo: false,
  modeBarButtons: [["toImage", "resetViews"]],
};
const TOUCH = matchMedia("(pointer: coarse)").matches;

document.body.classList.toggle("framed", window !== top);

// Resolves once every figure is drawn; the body then has the class "drawn".
const drawn = Promise.all(
  [...document.querySelectorAll(".plot")].map((plot) => {
    const { data, layout } = JSON.parse(plot.firstElementChild.textContent);
    layout.font.size = 0.85 * parseFloat(getComputedStyle(plot).fontSize);
    if (TOUCH) layout.dragmode = false; // a finger scrolls the page
    plot.replaceChildren();
    return Plotly.newPlot(plot, data, layout, { ...PLOT_CONFIG, displayModeBar: !TOUCH && "hover" });
  }),
).then(() => document.body.classList.add("drawn"));

// In a notebook, the frame grows to fit the page.
if (window.frameElement) {
  new ResizeObserver(() => {
    frameElement.style.height = `${document.body.offsetHeight + 2}px`;
  }).observe(document.body);
}

// Draws the pages' charts, fetches their slower parts, and eases their forms.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const TWO_WEEKS_MS = 14 * 24 * 3600 * 1000;
let plotly;

function loadPlotly() {
  plotly ??= new Promise((onload, onerror) => {
    const script = { src: "/plotly/plotly.min.js", onload, onerror };
    document.head.append(Object.assign(document.createElement("script"), script));
  });
  return plotly;
}

async function draw(figure) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  const axis = { automargin: true, fixedrange: true, ticklabelstandoff: 6, zerolinecolor: "#c3cbd4" };
  const look = {
    font: { family: getComputedStyle(figure).fontFamily, size: 12, color: "#55616e" },
    margin: { t: 4, r: 8, b: 4, l: 4 },
    showlegend: true,
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "x unified",
    bargap: 0.2,
    xaxis: {
      ...axis,
      type: "date",
      showgrid: false,
      nticks: figure.clientWidth / 80,
      tickangle: 0,
      tickformatstops: [{ dtickrange: [null, TWO_WEEKS_MS], value: "%-d %b" }],
      hoverformat: "%a %-d %b %Y",
      ...layout.xaxis,
    },
    yaxis: {
      ...axis,
      gridcolor: "#edf0f3",
      rangemode: "tozero",
      nticks: 6,
      hoverformat: ",.1~f",
      ...layout.yaxis,
    },
  };
  await loadPlotly();
  await Plotly.newPlot(figure, data, { ...layout, ...look }, { displayModeBar: false, responsive: true });
}

async function fill(element, url) {
  element.ariaBusy = "true";
  try {
    const answer = await fetch(url, { headers: { "X-Part": "true" } });
    if (answer.redirected) throw new Error("You are signed out. Load the page again.");
    if (!answer.ok) throw new Error(await answer.text());
    element.innerHTML = await answer.text();
    await Promise.all(all(".chart", element).map(draw));
  } catch (error) {
    const problem = { className: "banner bad", role: "alert", textContent: error.message };
    element.replaceChildren(Object.assign(document.createElement("p"), problem));
  }
  element.ariaBusy = null;
}

function submit(event) {
  const { target: form, submitter: button } = event;
  if (form.dataset.into) {
    event.preventDefault();
    const given = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    return fill(document.getElementById(form.dataset.into), `${form.action}&${given}`);
  }
  if (form.method !== "post") return;
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  // Until the answer comes, a second click must not send the form again.
  const label = button.textContent;
  form.ariaBusy = "true";
  button.textContent = button.dataset.busy || label;
  const restore = () => ([form.ariaBusy, button.textContent] = [null, label]);
  addEventListener("pageshow", restore, { once: true });
}

function followSelection(form) {
  const boxes = all("[name=chosen]", form);
  const quantities = all(".quantity", form);
  const edited = (input) => input.value !== input.defaultValue;
  const update = (event) => {
    const changed = event?.target;
    if (changed?.matches("[data-all]")) boxes.forEach((box) => (box.checked = changed.checked));
    if (changed?.matches(".quantity")) boxes[quantities.indexOf(changed)].checked = changed.value > 0;
    for (const input of quantities) input.closest("tr").classList.toggle("edited", edited(input));
    const ticked = boxes.filter((box) => box.checked).length;
    form.querySelector("output").value = ticked ? `${ticked} ticked` : "No line ticked";
    form.querySelector(".primary").disabled = !ticked;
    // Approving everything as suggested would pass over what was typed.
    for (const button of all("[data-as-suggested]", form)) button.disabled = quantities.some(edited);
  };
  form.addEventListener("input", update);
  addEventListener("pageshow", () => update());
}

function click({ target }) {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
  if (target.matches("[data-back]")) history.back();
  if (target.dataset.fill) {
    const input = document.getElementById(target.dataset.fill);
    input.value = target.value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.focus();
  }
}

function press(event) {
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => (menu.open = false));
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    document.getElementById("find").focus();
  }
}

function checkSize({ target }) {
  const tooLarge = target.files[0]?.size > Number(target.dataset.mostBytes);
  target.setCustomValidity(tooLarge ? "This file is over the limit for an upload." : "");
}

addEventListener("submit", submit);
addEventListener("click", click);
addEventListener("keydown", press);
all(".chart").forEach(draw);
all("[data-part]").forEach((element) => fill(element, element.dataset.part));
all("[data-selection]:has(output)").forEach(followSelection);
all("[data-most-bytes]").forEach((input) => input.addEventListener("change", checkSize));
all(".side [aria-current], .suppliers [aria-current]").forEach((link) => {
  const list = link.parentElement;
  const [from, to] = [list, link].map((element) => element.getBoundingClientRect());
  list.scrollBy(Math.max(to.right - from.right + 40, 0), Math.max(to.bottom - from.bottom + 40, 0));
});

"use strict";

const PAGE_ROWS = 20;

/** Users' text only ever goes in as text, never as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function press(buttons, chosen) {
  buttons.forEach((button, place) => button.setAttribute("aria-pressed", place === chosen));
}

function setUpSwitch(root) {
  const buttons = root.querySelectorAll(".choices button");
  buttons.forEach((button, chosen) => {
    button.onclick = () => {
      press(buttons, chosen);
      root.querySelectorAll(".panel").forEach((panel, place) => (panel.hidden = place !== chosen));
    };
  });
}

function setUpPlayer(root) {
  const [play, slider, clock] = root.querySelector(".transport").children;
  const audios = [...root.querySelectorAll("audio")];
  const buttons = root.querySelectorAll(".track button");
  let audio = audios.at(-1);

  function show() {
    const share = audio.currentTime / audio.duration || 0;
    root.style.setProperty("--position", `${100 * share}%`);
    slider.value = share;
    clock.value = `${audio.currentTime.toFixed(1)} s`;
    play.textContent = audio.paused ? "Play" : "Pause";
  }
  function follow(playing) {
    show();
    if (!playing.paused) requestAnimationFrame(() => follow(playing));
  }
  function start() {
    document.querySelectorAll("audio").forEach((other) => other !== audio && other.pause());
    // A quick second switch interrupts the first, which is no fault.
    audio.play().catch((error) => error.name === "AbortError" || console.error(error));
  }
  function seek(share) {
    audio.currentTime = share * audio.duration || 0;
    show();
  }
  function choose(chosen) {
    const position = audio.ended ? 0 : audio.currentTime;
    audio = audios[chosen];
    audio.currentTime = position;
    press(buttons, chosen);
    start();
  }

  audios.forEach((each) => (each.onplay = () => follow(each)));
  play.onclick = () => (audio.paused ? start() : audio.pause());
  slider.oninput = () => seek(slider.valueAsNumber);
  buttons.forEach((button, place) => (button.onclick = () => choose(place)));
  root.querySelectorAll(".spectrogram").forEach((picture, place) => {
    picture.onclick = (event) => {
      choose(place);
      seek(event.offsetX / picture.clientWidth);
    };
  });
}

function setUpTable(root) {
  const [{ systems, conditions, metrics }, utterances] = JSON.parse(root.querySelector("script").textContent);
  const text = (name) => [name, null];
  const columns = [text("Utterance"), text("System"), ...metrics, ...conditions.map(text), text("Problems")];
  const rows = utterances.flatMap(([id, values, outcomes]) =>
    outcomes.map(([scores, problems], system) => [id, systems[system], ...scores, ...values, problems]),
  );
  const [filter, count, previous, next] = root.querySelector(".transport").children;
  const collator = new Intl.Collator("en", { numeric: true });
  let kept = rows;

  function show(first) {
    const cell = (value, column) => {
      const decimals = columns[column][1];
      if (decimals === null) return element("td", { className: "text" }, value);
      return element("td", {}, value === null ? "–" : value.toFixed(decimals));
    };
    const page = kept.slice(first, first + PAGE_ROWS);
    root.querySelector("tbody").replaceChildren(...page.map((row) => element("tr", {}, ...row.map(cell))));
    count.value = kept.length ? `${first + 1} to ${first + page.length} of ${kept.length}` : "no rows";
    previous.disabled = first === 0;
    next.disabled = first + PAGE_ROWS >= kept.length;
    previous.onclick = () => show(first - PAGE_ROWS);
    next.onclick = () => show(first + PAGE_ROWS);
  }
  function refresh() {
    const wanted = filter.value.toLowerCase();
    kept = rows.filter((row) => row.some((value) => typeof value === "string" && value.toLowerCase().includes(wanted)));
    show(0);
  }
  function sort(column) {
    const sign = headings[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const blank = (row) => row[column] === null || row[column] === "";
    const numeric = rows.every((row) => !Number.isNaN(Number(row[column])));
    const compare = numeric ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => blank(a) - blank(b) || sign * compare(a[column], b[column]));
    refresh();
  }

  const headings = columns.map(([name, decimals], column) => {
    const button = element("button", { type: "button", onclick: () => sort(column) }, name);
    return element("th", { className: decimals === null ? "text" : "" }, button);
  });
  root.querySelector("thead tr").append(...headings);
  filter.oninput = refresh;
  refresh();
}

for (const section of document.querySelectorAll("section[id]")) {
  document.querySelector("nav").append(element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent));
}
document.querySelectorAll(".switch").forEach(setUpSwitch);
document.querySelectorAll(".case:has(audio)").forEach(setUpPlayer);
document.querySelectorAll(".utterances").forEach(setUpTable);

"use strict";
const FORMAT_VERSION = 1;
const byId = (id) => document.getElementById(id);
const survey = JSON.parse(byId("survey").textContent);
const pictures = document.querySelectorAll("script.picture");
const storageKey = `rankwise-survey:${FORMAT_VERSION}:${survey.id}`;

let observer = "";
let trials = [];
let answers = [];
let showing = null; // The trial under way. Timers that find another here have been overtaken.

function show(id) {
  for (const screen of ["welcome", "pause", "stage", "vote", "done"]) byId(screen).hidden = screen !== id;
  byId(id).querySelector("input, .main")?.focus({ preventScroll: true });
}

// Storage

function withStorage(use) {
  try {
    return use();
  } catch {
    byId("no-storage").hidden = false;
    return null;
  }
}

function storedAnswers() {
  return withStorage(() => JSON.parse(localStorage.getItem(`${storageKey}:${observer}`))) ?? [];
}

// Order

function randomNumbers(text) {
  let state = 0;
  const next = (salt = 0) => {
    state = Math.imul((state ^ (state >>> 15) ^ salt) + 0x9e3779b9, 0x85ebca6b);
    state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35);
    return (state >>> 0) / 2 ** 32;
  };
  for (const letter of text) next(letter.codePointAt(0));
  return next;
}

// The order follows from the seed and the name, so a reload finds it again.
function planTrials() {
  const random = randomNumbers(`${survey.seed}:${observer}`);
  const plan = survey.practice.map((image) => ({ image, presentation: 0 }));
  for (let presentation = 1; presentation <= survey.presentations; presentation++) {
    const order = survey.stimuli.map((_, image) => image);
    do {
      for (let last = order.length - 1; last > 0; last--) {
        const other = Math.floor(random() * (last + 1));
        [order[last], order[other]] = [order[other], order[last]];
      }
    } while (order.length > 1 && order[0] === plan.at(-1)?.image);
    plan.push(...order.map((image) => ({ image, presentation })));
  }
  return plan;
}

// Trials

const inDevicePixels = (length) => Math.round(length * devicePixelRatio);
const fits = ({ width, height }) => width <= inDevicePixels(innerWidth) && height <= inDevicePixels(innerHeight);
const wait = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// One pixel of the image on one pixel of the screen, whatever its density and the zoom.
function centre(image) {
  const { naturalWidth: width, naturalHeight: height } = image;
  const left = Math.floor((inDevicePixels(innerWidth) - width) / 2);
  const top = Math.floor((inDevicePixels(innerHeight) - height) / 2);
  const scale = 1 / devicePixelRatio;
  image.style.cssText = `transform-origin: 0 0; transform: scale(${scale}) translate(${left}px, ${top}px)`;
}

async function present() {
  const trial = (showing = { ...trials[answers.length] });
  const image = new Image();
  image.alt = "";
  image.src = `data:image/png;base64,${pictures[trial.image].textContent}`;
  byId("stage").replaceChildren();
  show("stage");
  await Promise.all([image.decode(), wait(survey.gap)]);
  if (showing !== trial) return;
  centre(image);
  byId("stage").append(image);
  trial.cropped = !fits(survey.stimuli[trial.image]);
  await wait(survey.exposure);
  if (showing !== trial) return;
  byId("count").textContent = position();
  show("vote");
}

function position() {
  const practice = survey.practice.length;
  if (answers.length < practice) return `Practice ${answers.length + 1} of ${practice}`;
  return `Image ${answers.length - practice + 1} of ${trials.length - practice}`;
}

function vote(score) {
  if (byId("vote").hidden) return;
  answers.push({
    score,
    screen: `${inDevicePixels(screen.width)}x${inDevicePixels(screen.height)}`,
    cropped: showing.cropped,
  });
  withStorage(() => localStorage.setItem(`${storageKey}:${observer}`, JSON.stringify(answers)));
  if (answers.length === trials.length) show("done");
  else if (answers.length === survey.practice.length) pause("That was the practice", "From here on your grades count.");
  else present();
}

function pause(title, text) {
  showing = null;
  byId("pause-title").textContent = title;
  byId("pause-text").textContent = text;
  show("pause");
}

function begin(name) {
  observer = name;
  withStorage(() => sessionStorage.setItem(storageKey, observer));
  trials = planTrials();
  answers = storedAnswers();
  if (answers.length >= trials.length) pause(`${observer} has finished`, "Continue to save those answers.");
  else if (answers.length) pause(`Welcome back, ${observer}`, `Your answers were kept. Next: ${position()}.`);
  else if (survey.practice.length) pause("First, some practice", "These grades are not recorded.");
  else pause("Ready", "The first image follows a grey screen.");
}

function welcome() {
  withStorage(() => sessionStorage.removeItem(storageKey));
  byId("observer").value = "";
  show("welcome");
}

// The file

// An apostrophe keeps a spreadsheet from running text as a formula. `rankwise ratings` takes it off.
function csvText(text) {
  return `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function save() {
  const lines = ["observer,stimulus,score,presentation,trial,screen,cropped,survey,format_version"];
  trials.forEach(({ image, presentation }, place) => {
    if (!presentation) return;
    const { score, screen, cropped } = answers[place];
    const names = [observer, survey.stimuli[image].name].map(csvText);
    const trial = place - survey.practice.length + 1;
    lines.push([...names, score, presentation, trial, screen, cropped, `s${survey.id}`, FORMAT_VERSION].join(","));
  });
  const link = document.createElement("a");
  // The byte order mark tells Excel that the names are UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  link.download = `ratings-${observer.replace(/[^\p{L}\p{N}]+/gu, "_")}-${survey.id}.csv`;
  link.click();
}

// Events

function checkWindow() {
  byId("too-small").hidden = survey.stimuli.every(fits);
}

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  begin(byId("observer").value.trim());
});
byId("continue").addEventListener("click", () => (answers.length < trials.length ? present() : show("done")));
byId("save").addEventListener("click", save);
byId("full-screen").hidden = !document.fullscreenEnabled;
byId("full-screen").addEventListener("click", () => document.documentElement.requestFullscreen());
for (const button of document.querySelectorAll(".leave")) button.addEventListener("click", welcome);
for (const button of document.querySelectorAll(".grade")) {
  button.addEventListener("click", () => vote(Number(button.value)));
}
addEventListener("keydown", (event) => {
  // By place too, since some keyboards give digits only with Shift.
  const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code);
  if (digit && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) vote(Number(digit[0]));
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden && !byId("stage").hidden) pause("Paused", "The image that you missed will be shown again.");
});
addEventListener("resize", checkWindow);

checkWindow();
const returning = withStorage(() => sessionStorage.getItem(storageKey));
if (returning) begin(returning);
else welcome();

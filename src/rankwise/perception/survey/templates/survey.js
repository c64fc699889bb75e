const FORMAT_VERSION = 3;
const DOUBLE_TAP_MS = 700;
const pictures = document.querySelectorAll("script.picture");
const trialCount = survey.practice.length + survey.presentations * survey.stimuli.length;

let session = null;
let trials = [];
let showing = null; // The trial under way. Timers that find another here have been overtaken.

const isFinished = ({ answers }) => answers.length >= trialCount;

function show(id) {
  for (const screen of ["welcome", "pause", "stage", "vote", "done"]) byId(screen).hidden = screen !== id;
  for (const button of document.querySelectorAll(".undo")) button.hidden = !session?.answers.length;
  byId("unsaved").hidden = true;
  byId("downloaded").hidden = true;
  byId(id).querySelector("input, .main")?.focus({ preventScroll: true });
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
function planTrials(observer) {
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

// Also when the window changes during a showing, as when a phone is turned.
function placeImage() {
  const image = byId("stage").firstChild;
  if (!image || byId("stage").hidden) return;
  centre(image);
  showing.cropped ||= !fits(survey.stimuli[showing.image]);
}

async function present() {
  const trial = (showing = { ...trials[session.answers.length], cropped: false });
  for (const picture of survey.form === "double" ? [survey.references[trial.image], trial.image] : [trial.image]) {
    const image = new Image();
    image.alt = "";
    image.src = `data:image/png;base64,${pictures[picture].textContent}`;
    byId("stage").replaceChildren();
    show("stage");
    await Promise.all([image.decode(), wait(survey.gap)]);
    if (showing !== trial) return;
    byId("stage").append(image);
    placeImage();
    await wait(survey.exposure);
    if (showing !== trial) return;
  }
  byId("count").textContent = position(session);
  if (byId("continuous")) {
    byId("continuous").reset();
    byId("next").disabled = true;
  }
  show("vote");
}

function position({ answers }) {
  const practice = survey.practice.length;
  if (answers.length < practice) return `Practice ${answers.length + 1} of ${practice}`;
  return `Image ${answers.length - practice + 1} of ${trialCount - practice}`;
}

function vote(score) {
  if (byId("vote").hidden || overtaken()) return;
  const size = `${inDevicePixels(screen.width)}x${inDevicePixels(screen.height)}`;
  session.keep([...session.answers, { score, screen: size, cropped: showing.cropped }]);
  if (isFinished(session)) show("done");
  else if (session.answers.length === survey.practice.length) pause("That was the practice", "From here on your grades count.");
  else present();
}

function undo() {
  if (!session?.answers.length || overtaken()) return;
  session.keep(session.answers.slice(0, -1));
  pause("Your last grade is taken back", `You will see it again: ${position(session)}.`);
}

// A tab that has fallen behind must not write its shorter list over the other tab's grades.
function overtaken() {
  if (!session?.catchUp()) return false;
  pause("Continued in another tab", `All those grades are kept. ${whatIsNext()}`);
  return true;
}

const whatIsNext = () => (isFinished(session) ? "Continue to save them." : `Next: ${position(session)}.`);

function pause(title, text) {
  showing = null;
  byId("pause-title").textContent = title;
  byId("pause-text").textContent = text;
  show("pause");
}

function begin(name) {
  session = Session.of(name);
  const { observer, answers } = session;
  withStorage(() => sessionStorage.setItem(storageKey, observer));
  trials = planTrials(observer);
  const greeting = isFinished(session) ? `${observer} has finished` : `Welcome back, ${observer}`;
  if (answers.length) pause(greeting, `Your answers were kept. ${whatIsNext()}`);
  else if (survey.practice.length) pause("First, some practice", "These grades are not recorded.");
  else pause("Ready", "The first image follows a grey screen.");
}

function welcome() {
  session = null;
  withStorage(() => sessionStorage.removeItem(storageKey));
  const earlier = Session.observers().map(Session.of);
  byId("sessions").replaceChildren(...earlier.map(offer));
  byId("earlier").hidden = !earlier.length;
  byId("observer").value = "";
  show("welcome");
}

function offer(earlier) {
  const button = document.createElement("button");
  button.type = "button";
  const state = isFinished(earlier) ? "not saved" : position(earlier);
  button.textContent = earlier.wasDownloaded ? `Save again as ${earlier.observer}` : `Continue as ${earlier.observer} (${state})`;
  button.addEventListener("click", () => begin(earlier.observer));
  return button;
}

function leave() {
  if (!isFinished(session) || session.wasDownloaded || !byId("unsaved").hidden) return welcome();
  show("done");
  byId("unsaved").hidden = false;
}

// The file

// An apostrophe keeps a spreadsheet from running text as a formula. `rankwise ratings` takes it off.
function csvText(text) {
  return `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function save() {
  if (overtaken()) return;
  const { observer, answers } = session;
  const lines = ["observer,stimulus,score,presentation,trial,screen,cropped,survey,format_version,scale_top,form,session,revision"];
  const { id, revision } = session.startDownload();
  const common = [`s${survey.id}`, FORMAT_VERSION, byId("slider")?.max ?? 5, survey.form, id, revision];
  trials.forEach(({ image, presentation }, place) => {
    if (!presentation) return;
    const { score, screen, cropped } = answers[place];
    const names = [observer, survey.stimuli[image].name].map(csvText);
    const trial = place - survey.practice.length + 1;
    lines.push([...names, score, presentation, trial, screen, cropped, ...common].join(","));
  });
  const link = document.createElement("a");
  // The byte order mark tells Excel that the names are UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  link.download = `ratings-${observer.replace(/[^\p{L}\p{M}\p{N}]+/gu, "_")}-${survey.id}.csv`;
  link.click();
  byId("downloaded").hidden = false;
  byId("unsaved").hidden = true;
}

// Events

function checkWindow() {
  byId("too-small").hidden = survey.stimuli.every(fits);
}

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  begin(byId("observer").value.trim());
});
byId("continue").addEventListener("click", () => (isFinished(session) ? show("done") : present()));
byId("save").addEventListener("click", save);
byId("full-screen").hidden = !document.fullscreenEnabled;
byId("full-screen").addEventListener("click", () => document.documentElement.requestFullscreen());
for (const button of document.querySelectorAll(".leave")) button.addEventListener("click", leave);
for (const button of document.querySelectorAll(".undo")) button.addEventListener("click", undo);
// A click on the unseen mark changes no value. A right click, or a finger that scrolls, is no grade.
for (const type of ["input", "click"]) byId("slider")?.addEventListener(type, () => (byId("next").disabled = false));
byId("continuous")?.addEventListener("submit", (event) => {
  event.preventDefault();
  vote(byId("slider").valueAsNumber);
});
// The second click of a double-click would land on the next screen. Phones do not count taps, so those are timed.
let isTouch = false;
let lastTap = { button: null, time: -Infinity };
addEventListener("pointerdown", (event) => (isTouch = event.pointerType !== "mouse"), { capture: true });
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  const isTap = isTouch && event.detail > 0;
  const isSecondTap = isTap && button !== lastTap.button && event.timeStamp - lastTap.time < DOUBLE_TAP_MS;
  if (isTap && !isSecondTap) lastTap = { button, time: event.timeStamp };
  if (event.detail < 2 && !isSecondTap) return;
  event.stopPropagation();
  event.preventDefault();
}, { capture: true });
for (const button of document.querySelectorAll(".grade")) {
  button.addEventListener("click", () => vote(Number(button.value)));
}
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Backspace") undo();
  // By place too, since some keyboards give digits only with Shift.
  const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code);
  if (digit && byId("grades")) vote(Number(digit[0]));
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden && !byId("stage").hidden) pause("Paused", "The image that you missed will be shown again.");
});
addEventListener("resize", checkWindow);
addEventListener("resize", placeImage);
addEventListener("storage", overtaken);
addEventListener("beforeunload", (event) => {
  const isOnlyHere = !byId("no-storage").hidden && Session.observers().length;
  if (isOnlyHere || (session && isFinished(session) && !session.wasDownloaded)) event.preventDefault();
});

checkWindow();
const returning = withStorage(() => sessionStorage.getItem(storageKey));
if (returning) begin(returning);
else welcome();

"use strict";
// Observers' answers in the browser's storage, which every tab of the survey shares.
const STORAGE_VERSION = 1;
const byId = (id) => document.getElementById(id);
const survey = JSON.parse(byId("survey").textContent);
const storageKey = `rankwise-survey:${STORAGE_VERSION}:${survey.id}`;

function withStorage(use) {
  try {
    return use();
  } catch {
    byId("no-storage").hidden = false;
    return null;
  }
}

class Session {
  static #opened = new Map(); // By observer. Where the browser stores nothing, these are all there is.
  #key;
  #downloadKey;
  #stored = null; // The text that this tab last read or wrote.
  #download = null;
  answers = [];

  constructor(observer) {
    this.observer = observer;
    this.#key = `${storageKey}:${observer}`;
    this.#downloadKey = `download-${this.#key}`;
  }

  static observers() {
    const keys = withStorage(() => Object.keys(localStorage)) ?? [];
    const stored = keys.filter((key) => key.startsWith(`${storageKey}:`)).map((key) => key.slice(storageKey.length + 1));
    const inMemory = [...Session.#opened.values()].filter((one) => one.answers.length).map((one) => one.observer);
    return [...new Set([...stored, ...inMemory])].sort();
  }

  // A known name keeps its first spelling, from which its order of images follows.
  static of(name) {
    const folded = (text) => text.normalize().toLowerCase();
    const known = Session.observers();
    const observer = known.includes(name) ? name : (known.find((one) => folded(one) === folded(name)) ?? name);
    const session = Session.#opened.get(observer) ?? new Session(observer);
    Session.#opened.set(observer, session);
    session.catchUp();
    return session;
  }

  // Takes over what another tab has stored, and says whether there was anything.
  catchUp() {
    const stored = withStorage(() => localStorage.getItem(this.#key));
    if (stored === null || stored === this.#stored) return false;
    this.#stored = stored;
    this.answers = JSON.parse(stored);
    return true;
  }

  keep(answers) {
    this.answers = answers;
    withStorage(() => {
      localStorage.setItem(this.#key, JSON.stringify(answers));
      this.#stored = JSON.stringify(answers);
    });
  }

  get #lastDownload() {
    const stored = withStorage(() => JSON.parse(localStorage.getItem(this.#downloadKey)));
    return stored?.revision > (this.#download?.revision ?? 0) ? stored : this.#download;
  }

  // A page never learns whether a download arrived, so this is no reason to forget the answers.
  get wasDownloaded() {
    return this.#lastDownload?.answers === JSON.stringify(this.answers);
  }

  // Returns the session's id and the number of this revision, by which `ratings` tells the later file.
  startDownload() {
    const { id, revision } = this.#lastDownload ?? { id: `r${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`, revision: 0 };
    this.#download = { id, revision: this.wasDownloaded ? revision : revision + 1, answers: JSON.stringify(this.answers) };
    withStorage(() => localStorage.setItem(this.#downloadKey, JSON.stringify(this.#download)));
    return this.#download;
  }
}

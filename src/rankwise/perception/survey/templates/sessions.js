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
  #key;
  #savedKey;
  #stored = null; // The text that this tab last read or wrote.
  #saved = null;
  answers = [];

  constructor(observer) {
    this.observer = observer;
    this.#key = `${storageKey}:${observer}`;
    this.#savedKey = `saved-${this.#key}`;
    this.catchUp();
  }

  static observers() {
    const keys = withStorage(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => key.startsWith(`${storageKey}:`)).map((key) => key.slice(storageKey.length + 1)).sort();
  }

  // A known name keeps its first spelling, from which its order of images follows.
  static of(name) {
    const folded = (text) => text.normalize().toLowerCase();
    const known = Session.observers();
    return new Session(known.includes(name) ? name : (known.find((one) => folded(one) === folded(name)) ?? name));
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

  get isSaved() {
    return [this.#saved, withStorage(() => localStorage.getItem(this.#savedKey))].includes(JSON.stringify(this.answers));
  }

  markSaved() {
    this.#saved = JSON.stringify(this.answers);
    withStorage(() => localStorage.setItem(this.#savedKey, this.#saved));
  }
}

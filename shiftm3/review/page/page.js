"use strict";

const getElement = (id) => document.getElementById(id);
const { storagePrefix, cases } = JSON.parse(getElement("data").textContent);
const articles = document.querySelectorAll("article");
const entries = document.querySelectorAll(".entry");
const main = document.querySelector("main");
const noteInput = getElement("note");
const reviewerInput = getElement("reviewer");

// Holds the items that localStorage rejected.
const memoryStorage = new Map();

function loadItem(name) {
  try {
    return memoryStorage.get(name) ?? JSON.parse(localStorage.getItem(storagePrefix + name));
  } catch {
    return null;
  }
}

function listStoredNames() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix));
    return keys.map((key) => key.slice(storagePrefix.length));
  } catch {
    return [];
  }
}

function storeItem(name, value) {
  try {
    localStorage.setItem(storagePrefix + name, JSON.stringify(value));
    memoryStorage.delete(name);
  } catch {
    memoryStorage.set(name, value);
    getElement("warning").hidden = false;
  }
}

// A record's state is {id, decision, at, note, saved}, where `at` is Unix time in milliseconds.
// Each record has its own item, so that two tabs cannot overwrite each other's decisions.
const getState = (record) => loadItem(record.key) ?? {};
const isDecided = (records) => records.every((record) => getState(record).decision);
const hasUnsavedDecisions = () => listDecidedRecords().some((record) => !getState(record).saved);

function updateState(record, fields) {
  storeItem(record.key, { ...getState(record), id: record.id, saved: false, ...fields });
}

// List this page's decided records, and the unsaved ones from earlier pages.
function listDecidedRecords() {
  const pageKeys = new Set(cases.flat().map((record) => record.key));
  const earlierRecords = listStoredNames()
    .filter((key) => key.startsWith("case-") && !pageKeys.has(key) && !loadItem(key).saved)
    .map((key) => ({ key, id: loadItem(key).id }));
  return [...cases.flat(), ...earlierRecords].filter((record) => getState(record).decision);
}

let currentIndex = 0;

function showCase(requestedIndex) {
  currentIndex = Math.max(0, Math.min(requestedIndex, cases.length - 1));
  if (cases.length) {
    const records = cases[currentIndex];
    articles.forEach((article, index) => (article.hidden = index !== currentIndex));
    entries.forEach((entry, index) => entry.setAttribute("aria-current", index === currentIndex));
    entries[currentIndex].scrollIntoView({ block: "nearest" });
    document.querySelectorAll(".swap-choice").forEach((button) => (button.hidden = records.length < 2));
    noteInput.value = getState(records[0]).note ?? "";
    storeItem("current", records[0].key);
  }
  main.scrollTop = 0;
  main.focus();
  renderDecisions();
}

function renderDecisions() {
  cases.forEach((records, caseIndex) => {
    const decisions = records.map((record) => getState(record).decision ?? "");
    entries[caseIndex].dataset.decision = decisions.includes("confirmed") ? "confirmed" : decisions[0];
    articles[caseIndex].querySelectorAll(".case-record").forEach((section, index) => {
      section.dataset.decision = section.querySelector(".decision").textContent = decisions[index];
    });
  });
  const decidedCount = cases.filter(isDecided).length;
  const isUnsaved = hasUnsavedDecisions();
  const suffix = isUnsaved ? ", not saved" : "";
  getElement("progress").textContent = `${decidedCount} of ${cases.length} decided${suffix}`;
  getElement("download").classList.toggle("unsaved", isUnsaved);
}

// Take one decision for the whole case, or one per record. A null decision clears it.
function decideCase(...decisions) {
  const records = cases[currentIndex];
  if (!records || decisions.length > records.length) return;
  records.forEach((record, index) => {
    updateState(record, { decision: decisions[index] ?? decisions[0], at: Date.now() });
  });
  const nextIndex = cases.findIndex((other, index) => index > currentIndex && !isDecided(other));
  showCase(decisions[0] && nextIndex >= 0 ? nextIndex : currentIndex);
}

// Insert an apostrophe wherever a spreadsheet could start a formula, for any delimiter that it may
// split on. decisions_file.py removes it on import.
const escapeFormulas = (cell) => cell.replace(/(^|[;\t\r\n])(?=['" \t\r\n]*[=+@-])/g, "$1'");
const quoteCell = (cell) => `"${escapeFormulas(cell).replaceAll('"', '""')}"`;

function downloadDecisions() {
  const rows = listDecidedRecords().map((record) => {
    const { decision, note, at: decidedAt } = getState(record);
    updateState(record, { saved: true });
    const caseKey = `${record.key}-${String(decidedAt).padStart(13, "0")}`;
    return [record.id, decision, reviewerInput.value, note ?? "", caseKey].map(quoteCell).join(",");
  });
  // The byte-order mark tells Excel that the file is UTF-8.
  const lines = ["\ufeffrecord_id,decision,reviewer,note,case_key", ...rows, ""];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" }));
  link.download = `decisions-${new Date().toISOString().slice(0, 19).replace(/\D/g, "")}.csv`;
  link.click();
  renderDecisions();
}

function eraseStorage() {
  if (!confirm("Erase all decisions and notes from this browser? Saved files stay.")) return;
  memoryStorage.clear();
  listStoredNames().forEach((name) => localStorage.removeItem(storagePrefix + name));
  reviewerInput.value = "";
  showCase(0);
}

const keyActions = {
  c: () => decideCase("confirmed"),
  d: () => decideCase("dismissed"),
  1: () => decideCase("confirmed", "dismissed"),
  2: () => decideCase("dismissed", "confirmed"),
  u: () => decideCase(null),
  j: () => showCase(currentIndex + 1),
  k: () => showCase(currentIndex - 1),
  arrowright: () => showCase(currentIndex + 1),
  arrowleft: () => showCase(currentIndex - 1),
  n: () => noteInput.focus(),
  s: downloadDecisions,
};

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input, textarea");
  const endsTyping = key === "escape" || (key === "enter" && !event.shiftKey);
  const action = isTyping ? endsTyping && (() => main.focus()) : keyActions[key];
  if (!action) return;
  event.preventDefault();
  // Only navigation keys auto-repeat, so that a held key cannot decide unread cases.
  if (!event.repeat || /^(j|k|arrow)/.test(key)) action();
}

function initializePage() {
  document.addEventListener("keydown", handleKeyDown);
  document.querySelectorAll("[data-key]").forEach((button) => {
    button.addEventListener("click", (event) => event.detail < 2 && keyActions[button.dataset.key]());
  });
  entries.forEach((entry, index) => entry.addEventListener("click", () => showCase(index)));
  getElement("erase").addEventListener("click", eraseStorage);
  reviewerInput.addEventListener("input", () => storeItem("reviewer", reviewerInput.value));
  noteInput.addEventListener("input", () => {
    cases[currentIndex].forEach((record) => updateState(record, { note: noteInput.value }));
    renderDecisions();
  });
  addEventListener("storage", renderDecisions);
  addEventListener("beforeunload", (event) => {
    if (memoryStorage.size && hasUnsavedDecisions()) event.preventDefault();
  });

  reviewerInput.value = loadItem("reviewer") ?? "";
  showCase(cases.findIndex((records) => records[0].key === loadItem("current")));
}

// If a file: page reads localStorage too early, Chromium can return an empty storage area that it
// never persists. A reply from the browser process shows that the page has been registered.
Promise.resolve(navigator.storage?.persisted()).then(initializePage, initializePage);

// Lists of memories and proposals: the selection, and keeping one's place when the list changes.

import { currentItem, items, makeCurrent } from "./keys.js";

const boxes = () => [...document.querySelectorAll("input[form=bulk]")];
const ticked = () => boxes().filter((box) => box.checked);

function showSelection() {
  const bulk = document.getElementById("bulk");
  const all = bulk?.querySelector("[data-select-all]");
  if (!all) return;
  const count = ticked().length;
  bulk.classList.toggle("selecting", count > 0);
  bulk.querySelector("[data-selected]").textContent = count;
  all.checked = count > 0;
  all.indeterminate = count > 0 && count < boxes().length;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) {
    // What is only related to a search has to be ticked one by one.
    for (const box of boxes()) box.checked = target.checked && !box.closest("[data-apart]");
  }
  showSelection();
});

document.addEventListener("click", ({ target }) => {
  const url = target.closest("[data-with-selection]")?.dataset.withSelection;
  if (url) location.assign(`${url}?${new URLSearchParams(ticked().map((box) => [box.name, box.value]))}`);
  // A press anywhere on an item makes it the one that keys act on.
  const item = target.closest("[data-item]");
  if (item) makeCurrent(item, { focus: false });
});

let place = null;

document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
  const item = currentItem();
  if (shouldSwap && item && target.contains(item)) place = { id: item.id, index: items().indexOf(item) };
});

function settle() {
  showSelection();
  if (currentItem() || !(place || document.querySelector(".queue"))) return;
  const all = items();
  const item = document.getElementById(place?.id) ?? all[Math.min(place?.index ?? 0, all.length - 1)];
  // Focus moves on only if the swap took it away, and never out of a search box.
  makeCurrent(item, { focus: Boolean(place) && document.activeElement === document.body });
  place = null;
}

// A card that is removed never settles, but its request does end.
document.addEventListener("htmx:afterRequest", settle);
document.addEventListener("htmx:afterSettle", settle);
settle();

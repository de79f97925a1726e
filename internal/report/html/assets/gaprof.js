// @ts-check
// Comforts only: every page can be read, and every form sent, without this script.
"use strict";

document.documentElement.classList.add("script");

/** @param {ParentNode} root Shows its times in the reader's zone. */
function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.title = time.dateTime;
    time.textContent = date.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  }
}

/** @param {SVGElement} chosen Widens a frame to its whole flame graph. */
function zoom(chosen) {
  /** @param {SVGElement} frame */
  const span = (frame) => {
    frame.dataset.span ??= `${frame.getAttribute("x")} ${frame.getAttribute("width")}`;
    return frame.dataset.span.split(" ").map(parseFloat);
  };
  const [start, width] = span(chosen);
  for (const frame of chosen.ownerSVGElement?.querySelectorAll("svg") ?? []) {
    const [x, own] = span(frame);
    const left = Math.max(0, (x - start) / width), right = Math.min(1, (x + own - start) / width);
    frame.setAttribute("x", `${100 * left}%`);
    frame.setAttribute("width", `${100 * Math.max(0, right - left)}%`);
    frame.classList.toggle("outside", right - left < 0.001);
  }
}

/** @param {Element} button Copies the line beside it or, where the browser forbids that, selects it. */
async function copy(button) {
  const line = button.previousElementSibling ?? button;
  getSelection()?.selectAllChildren(line);
  const copied = await navigator.clipboard?.writeText(line.textContent ?? "").then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const frame = target.closest(".frame");
  if (frame instanceof SVGElement) zoom(frame);
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  for (const part of target.closest(".heap")?.querySelectorAll("[data-moment]") ?? []) {
    part.classList.toggle("now", part.getAttribute("data-moment") === target.value);
  }
});

/** @param {string} selector */
const visible = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]).filter((e) => e.checkVisibility());

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!(target instanceof Element) || target.matches("input, textarea, select") || event.metaKey || event.ctrlKey !== event.altKey) return;
  if (target instanceof SVGElement && (key === "Enter" || key === " ")) {
    event.preventDefault();
    zoom(target);
  } else if (key === "j" || key === "k") {
    const rows = visible("[data-row]"), at = rows.findIndex((row) => row === target);
    rows[Math.max(0, at + (key === "j" ? 1 : -1))]?.focus();
  } else if (!document.querySelector("form[data-edited]")) { // a stray key must not leave a page with unsaved text
    visible("[data-key]").find((link) => link.dataset.key === key)?.click();
  }
});

localize(document);

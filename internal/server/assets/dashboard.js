
// What only the dashboard has. It is served after the script of a report, whose functions it calls.

/** @param {ParentNode} root Turns each field for a time zone into a list, which starts at the reader's own. */
function listZones(root) {
  for (const field of root.querySelectorAll("input[name=zone]")) {
    const chosen = field.getAttribute("value") || new Intl.DateTimeFormat().resolvedOptions().timeZone;
    const list = Object.assign(document.createElement("select"), { name: "zone" });
    for (const zone of new Set(["UTC", ...Intl.supportedValuesOf("timeZone"), chosen])) {
      list.add(new Option(zone.replaceAll("_", " "), zone, zone === chosen, zone === chosen));
    }
    field.replaceWith(list);
  }
}

/** @param {Element | null} link Puts the editor's caret at the end of the line that a link names. */
function goToLine(link) {
  const editor = document.querySelector("textarea"), line = Number(link?.getAttribute("data-line"));
  if (!editor || !line) return;
  const end = editor.value.split("\n").slice(0, line).join("\n").length;
  editor.setSelectionRange(end, end);
  editor.focus({ preventScroll: true });
  document.getElementById(`line-${line}`)?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element) || !event.target.matches("[data-line]")) return;
  event.preventDefault(); // following the link would take the focus from the editor
  goToLine(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof Element) target.closest("form[method=post]")?.toggleAttribute("data-edited", true);
});

/**
 * Replaces the parts of a page that have changed. A form that the reader has edited stays as it is.
 * @param {HTMLElement} main
 * @param {Element} next
 * @param {WeakMap<Element, string>} sent What the server sent for each part.
 */
function renew(main, next, sent) {
  const focused = document.activeElement, edited = main.querySelectorAll("form[data-edited]");
  const unmatched = new Set(main.children); // two parts may be equal, as two queued jobs are
  const parts = [...next.children].map((part) => {
    const same = [...unmatched].find((old) => sent.get(old) === part.outerHTML);
    if (same) unmatched.delete(same);
    sent.set(part, part.outerHTML);
    return same ?? part;
  });
  for (const old of unmatched) old.remove();
  parts.forEach((part, i) => main.children[i] === part || main.insertBefore(part, main.children[i] ?? null));
  for (const form of edited) {
    if (form.isConnected) continue;
    main.querySelector(`form.fields[action="${CSS.escape(form.getAttribute("action") ?? "")}"]`)?.replaceWith(form);
    form.closest("details")?.toggleAttribute("open", true);
  }
  if (focused instanceof HTMLElement && document.activeElement !== focused) {
    const again = focused.isConnected ? focused : visible(`[href="${CSS.escape(focused.getAttribute("href") ?? "")}"]`)[0];
    again?.focus({ preventScroll: true });
  }
}

/** @param {HTMLElement} main Fetches the page anew for as long as this is marked live. */
async function follow(main) {
  const sent = new WeakMap([...main.children].map((part) => [part, part.outerHTML]));
  while (main.hasAttribute("data-live")) {
    await new Promise((wake) => setTimeout(wake, 1500));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => null);
    const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
    const next = page.querySelector("main");
    if (!response?.ok || !next) {
      main.dataset.stale = `${response?.status === 401 ? "You are signed out" : "The server does not respond"}, so this page may be out of date.`;
      continue;
    }
    delete main.dataset.stale;
    if (response.redirected) return location.replace(response.url);
    localize(next); // as the first page was, so that parts with a time can be equal
    renew(main, next, sent);
    main.toggleAttribute("data-live", next.hasAttribute("data-live"));
    document.title = page.title;
    listZones(main);
  }
}

document.querySelectorAll("main").forEach(follow);
listZones(document);
goToLine(document.querySelector("[data-line]"));

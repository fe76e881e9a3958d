// Controls call the server's actions, and the server answers with each panel's HTML: see window.py.

const unanswered = new Map(); // calls on their way, by control: its text must not be overwritten
let toOpen = location.hash.match(/^#link=(.*)/)?.[1];

function tell(text) {
  const place = document.querySelector("dialog[open] .notice") ?? document.querySelector("#window > .notice");
  place.textContent = text; // as text, never as markup
  place.classList.toggle("error", text.startsWith("Error"));
}

function send(control, call, then) {
  const count = (step) => {
    unanswered.set(control, (unanswered.get(control) ?? 0) + step);
    if (!unanswered.get(control)) unanswered.delete(control);
    document.body.toggleAttribute("data-waiting", unanswered.size > 0);
  };
  const answered = () => { count(-1); then?.(); };
  count(1);
  Shiny.shinyapp.makeRequest(control.closest("[data-to]").dataset.to, call, answered, answered);
}

const callOf = (control) => JSON.parse(control.dataset.call);

// Drawing. Only what differs is changed, so the focus, the caret and open folds stay as they are.

const keyOf = (node) => node.id || node.dataset?.key;

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const { value, checked } = fresh;
  const typed = old.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  updateChildren(old, fresh);
  if (old.matches("input, textarea, select")) {
    const isTheUsers = unanswered.has(old) || old.isHalfTyped;
    const wanted = isTheUsers ? typed : value;
    if (old.value !== wanted) old.value = wanted;
    if (!isTheUsers) old.checked = checked;
  }
}

function updateChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, index) => {
    const candidates = [...old.childNodes].slice(index, keyOf(node) ? undefined : index + 1);
    const same = candidates.find((each) => each.nodeName === node.nodeName && keyOf(each) === keyOf(node));
    if (!same) return old.insertBefore(node, old.childNodes[index] ?? null);
    while (old.childNodes[index] !== same) old.childNodes[index].remove();
    update(same, node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

class Live extends Shiny.OutputBinding {
  find(scope) { return $(scope).find(".live"); }
  renderValue(place, html) {
    const fresh = document.createElement("template");
    fresh.innerHTML = html ?? "";
    updateChildren(place, fresh.content);
  }
}
Shiny.outputBindings.register(new Live(), "cuelab.live");

// Typing, pressing and pasting.

document.addEventListener("input", ({ target }) => {
  if (target.dataset.filters) {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const entry of document.getElementById(target.dataset.filters).children) {
      entry.hidden = !words.every((word) => entry.textContent.toLowerCase().includes(word));
    }
  } else if (target.matches("[data-pastes]")) {
    target.value = "";
  } else if (target.matches("[data-whole]")) {
    target.isHalfTyped = true;
  } else if (target.dataset.call) {
    send(target, [...callOf(target), target.type === "checkbox" ? target.checked : target.value]);
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-whole]")) {
    target.isHalfTyped = false;
    send(target, [...callOf(target), target.value]);
  } else if (target.dataset.call && target.type !== "checkbox") {
    Shiny.shinyapp.makeRequest("header-act", ["leave_box"], () => {}, () => {});
  }
});

document.addEventListener("click", async ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (!button || button.ariaDisabled === "true") return;
  if (clicks > 1 && button.closest(".job")) return; // a double click would start it, then cancel it
  const { call, opens, skips, confirm, then, fetch: address, name } = button.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (skips) document.querySelector(skips).focus();
  if (address) await save(button, address, name);
  if (call && (!confirm || window.confirm(confirm))) {
    const next = callOf(button)[0] === "select" ? "#selected button" : then && `#${then}`;
    send(button, callOf(button), () => next && document.querySelector(next)?.focus());
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-cell]")) event.preventDefault();
  if (event.key === "Escape") {
    tell("");
    event.target.closest("#selected")?.querySelector("[data-escapes]").click();
  }
});

document.addEventListener("paste", (event) => {
  const { target } = event;
  const text = event.clipboardData.getData("text/plain");
  if (target.matches("[data-pastes]")) {
    event.preventDefault();
    send(document.getElementById("add-group"), [...callOf(target), text]);
  } else if (target.matches("[data-cell]") && /[\t\n]/.test(text)) {
    event.preventDefault();
    send(target.parentNode, ["paste_cells", ...callOf(target).slice(1), text]);
  }
});

// Files.

async function save(button, address, name) {
  button.ariaDisabled = "true";
  tell(`Making ${name}…`);
  const response = await fetch(address).finally(() => { button.ariaDisabled = null; });
  if (!response.ok) return tell(await response.text());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  tell("");
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// The server would refuse a file that is too large. This says so without sending it.
document.addEventListener("change", (event) => {
  const file = event.target.files?.[0];
  const { limit, refusal } = event.target.closest("[data-limit]")?.dataset ?? {};
  if (file && file.size > limit) {
    event.stopPropagation();
    tell(`Error: ${file.name}: ${refusal}`);
    event.target.value = "";
  }
}, true);

// The address names the study and the tab, so that a reload comes back to both.

function remember(name, value) {
  const address = new URL(location);
  address.searchParams.set(name, value);
  address.hash = "";
  history.replaceState(null, "", address);
}

function openLink(text) {
  send(document.getElementById("opener"), ["from_link", text]);
}

Shiny.addCustomMessageHandler("opened", ({ study }) => {
  remember("study", study);
  const tab = new URL(location).searchParams.get("tab") ?? "";
  document.querySelector(`#tab [data-value="${CSS.escape(tab)}"]`)?.click();
  if (toOpen) openLink(toOpen);
});

window.addEventListener("hashchange", () => {
  toOpen = location.hash.match(/^#link=(.*)/)?.[1];
  if (toOpen) openLink(toOpen);
});

$(document).on("shown.bs.tab", ({ target }) => remember("tab", target.dataset.value));

Shiny.addCustomMessageHandler("reply", ({ notice, open, copy }) => {
  tell(notice);
  if (open) {
    document.getElementById("window").inert = true; // what is typed now would go to the old study
    if (toOpen) location.replace(`/?study=${open}`);
    else location.assign(`/?study=${open}`);
  }
  if (copy) {
    const link = `${location.origin}/#link=${copy}`;
    navigator.clipboard.writeText(link).then(
      () => tell("The link is copied. It holds the whole study as it is now, without its data."),
      () => window.prompt("Copy this link:", link),
    );
  }
});

// A stopped server.

window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

$(document).on("shiny:disconnected", async () => {
  const pause = () => new Promise((resolve) => setTimeout(resolve, 500));
  const answers = () => fetch("/").then(() => true, () => false);
  document.getElementById("window").inert = true;
  await pause(); // leaving the page disconnects it too
  document.getElementById("opener").close();
  document.getElementById("stopped").hidden = false;
  if (await answers()) return; // a fault closed this page alone, and a reload could meet it again
  while (!(await answers())) await pause();
  location.reload();
});

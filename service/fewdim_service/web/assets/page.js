// The server renders every page. This sends forms without leaving the page, so that a refusal
// loses nothing that was typed, and keeps parts of a page up to date.

const UNREACHABLE = "The server cannot be reached. Check that it is running, and try again.";
const FILE_CHANGED = "The file has changed since you chose it. Choose it again.";
// The second shows the guard that the request is ours.
const HEADERS = { Accept: "text/html", "X-Requested-With": "fewdim" };

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
// Not `form.dataset`, which is the form's field of that name if it has one.
const swapped = (form) => form?.getAttribute("data-swap")?.split(" ");
const currentPath = () => location.pathname + location.search;
// Behind a proxy, only the browser may know where the server's root is.
const root = () => document.querySelector(".brand").href;
let shownPath = currentPath();

// The newest request of a form or a search box takes the place of any that is under way.
const underWay = new WeakMap();
function supersede(element) {
  underWay.get(element)?.abort();
  underWay.set(element, new AbortController());
  return underWay.get(element).signal;
}

// Showing pages.

// Behind a proxy, links may be relative to a reply's address, which need not be this page's.
async function parse(reply) {
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const name of ["href", "src"]) {
    for (const each of all(`[${name}^="."]`, page)) {
      each.setAttribute(name, new URL(each.getAttribute(name), reply.url));
    }
  }
  return page;
}

function finish() {
  for (const place of all("[data-root]")) place.textContent = root();
  // On a phone a row becomes a block, in which each cell needs its column's title.
  for (const cell of all(".records td:not([colspan], [data-title])")) {
    cell.dataset.title = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
  }
}

function show(page) {
  document.title = page.title;
  document.body.replaceWith(page.body);
  finish();
}

function refill(ids, page) {
  const focused = document.activeElement.id;
  for (const id of ids) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  byId(focused)?.focus({ preventScroll: true });
  finish();
}

function visit(page, url) {
  // A job's page links to the form as it was sent, and Back should lead there too.
  const form = page.querySelector("a[rel=prev]");
  if (form && byId("fit")) history.replaceState(null, "", new URL(form.getAttribute("href"), url));
  if (url !== location.href) history.pushState(null, "", url);
  shownPath = currentPath();
  show(page);
  scrollTo(0, 0);
  byId("main").focus({ preventScroll: true });
}

addEventListener("popstate", () => shownPath === currentPath() || location.reload());

// Sending forms. Each of these returns what went wrong, or nothing.

async function send(form, button, signal) {
  const input = form.elements.file;
  try {
    await Promise.all([...(input?.files ?? [])].map((file) => file.slice(0, 1).arrayBuffer()));
  } catch {
    input.value = ""; // A browser will not read a file that has changed on disk.
    return FILE_CHANGED;
  }
  const request = { method: "POST", body: new FormData(form, button), headers: HEADERS, signal };
  const reply = await fetch(form.getAttribute("action"), request);
  const page = await parse(reply);
  if (reply.status === 401) return location.reload();
  if (!reply.ok) {
    const byProxy = `The server answered ${reply.status} ${reply.statusText}.`;
    return page.getElementById("problem")?.textContent ?? byProxy;
  }
  if (!form.isConnected) return;
  const ids = swapped(form);
  if (!ids) return visit(page, reply.url);
  refill(ids, page);
  byId(ids[0]).scrollIntoView({ block: "nearest" });
}

// Once a password has answered a Basic challenge, the browser sends it with every request.
// Only XMLHttpRequest can hand it one.
function signIn() {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("GET", root(), true, "fewdim", encodeURIComponent(byId("secret").value.trim()));
    request.onload = () =>
      resolve(request.status === 200 ? location.reload() : JSON.parse(request.response).detail);
    request.onerror = reject;
    request.send();
  });
}

// An answer holds only for the entries that it was given for.
function withdrawAnswer(form) {
  if (!swapped(form)) return;
  supersede(form);
  form.ariaBusy = null;
  byId(swapped(form)[0]).replaceChildren();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const question = form.getAttribute("data-confirm");
  if (form.ariaBusy || (question && !confirm(question))) return;
  withdrawAnswer(form);
  const [alert, signal] = [form.querySelector(".alert"), supersede(form)];
  [form.ariaBusy, alert.textContent] = ["true", ""];
  const sending = form.id === "key" ? signIn() : send(form, event.submitter, signal);
  const problem = await sending.catch(() => UNREACHABLE);
  if (signal.aborted) return;
  [form.ariaBusy, alert.textContent] = [null, problem ?? ""];
  if (problem) alert.scrollIntoView({ block: "nearest" });
});

document.addEventListener("change", ({ target }) => {
  if (target.name === "stored") target.form.elements.file.value = ""; // One source of rows.
  if (target.name === "file" && target.form.elements.stored) target.form.elements.stored.value = "";
  if (!target.matches("[data-submits]") || !target.files.length) return;
  target.form.ariaBusy = null; // This file takes the place of one that is still on its way.
  target.form.requestSubmit();
});

// A file that was refused, then mended and given again, must count as a change.
for (const type of ["click", "dragenter"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches?.("[data-submits]")) target.value = "";
  });
}

// Parts that follow what is typed.

const isChanged = (row) =>
  row.querySelector("input:checked, option:checked:not([selected])") !== null;

async function ask(box, signal) {
  const given = all("[name]", box).filter((field) => field.value);
  const query = new URLSearchParams(given.map((field) => [field.name, field.value]));
  const reply = await fetch(`${box.dataset.src}?${query}`, { headers: HEADERS, signal });
  const [page, id] = [await parse(reply), box.dataset.fills];
  // A row with a tick or a change is part of a form, so it outlasts a search.
  for (const row of all("tbody tr[id]", byId(id)).filter(isChanged)) {
    const twin = page.getElementById(row.id);
    twin ? twin.replaceWith(row) : page.querySelector("tbody").append(row);
  }
  refill([id], page);
}

document.addEventListener("input", ({ target }) => {
  withdrawAnswer(target.form);
  const box = target.closest("[data-fills]");
  if (!box) return;
  const signal = supersede(box);
  setTimeout(() => ask(box, signal).catch(() => {}), 150);
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = byId(target.dataset.copy);
  getSelection().selectAllChildren(source);
  // Over plain HTTP there is no clipboard but the old one.
  await (navigator.clipboard?.writeText(source.textContent) ?? document.execCommand("copy"));
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

// Charts. A point stands for a row of the page's table, and shows whether that is ticked.

const pointsOf = (row) => all(`.chart a[href="#${row.id}"]`);

document.addEventListener("click", (event) => {
  const point = event.target.closest(".chart a");
  if (!point) return;
  event.preventDefault();
  const row = byId(point.getAttribute("href").slice(1));
  if (!row) return;
  for (const each of all("tr.chosen")) each.classList.remove("chosen");
  row.classList.add("chosen");
  row.querySelector("input")?.click();
  const scrolled = row.closest(".scroll");
  scrolled.scrollTop = row.offsetTop - scrolled.querySelector("thead").offsetHeight;
});

document.addEventListener("change", ({ target }) => {
  const row = target.closest("tr[id]");
  for (const point of row ? pointsOf(row) : []) point.classList.toggle("ticked", target.checked);
});

// Running jobs.

async function follow(live) {
  const reply = await fetch(location.href, { headers: HEADERS, signal: AbortSignal.timeout(10_000) });
  const page = await parse(reply);
  if (!live.isConnected) return;
  if (reply.status === 404 && page.getElementById("problem")) return show(page);
  const fresh = page.getElementById(live.id);
  if (!fresh) throw new Error(reply.statusText);
  if (!fresh.hasAttribute("data-live") && live.id === "job") return show(page);
  live.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  const scrolled = live.querySelector(".scroll");
  const place = [scrolled?.scrollLeft, scrolled?.scrollTop];
  refill([live.id], page);
  live.querySelector(".scroll")?.scrollTo(...place);
}

// A job outlives a restart of the server, so the page goes on asking.
function showUnknown(live) {
  for (const badge of all(".badge:is(.running, .queued)", live)) {
    [badge.className, badge.textContent] = ["badge", "Unknown"];
  }
  for (const bar of all("progress", live)) bar.remove();
  for (const line of all("[data-state]", live)) {
    line.textContent = "The server cannot be reached. This page will go on trying.";
  }
}

finish();
for (;;) {
  await new Promise((resume) => setTimeout(resume, 700));
  const live = document.querySelector("[data-live]");
  if (live && !document.hidden) await follow(live).catch(() => showUnknown(live));
}

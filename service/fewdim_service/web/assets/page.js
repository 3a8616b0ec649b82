// The server renders every page. This sends forms without leaving the page, so that a refusal
// loses nothing that was typed, and keeps running jobs up to date.

const UNREACHABLE = "The server cannot be reached. Check that it is running, and try again.";
const byId = (id) => document.getElementById(id);
const parse = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");
const currentPath = () => location.pathname + location.search;
// Behind a proxy, only the browser may know where the server's root is.
const root = () => document.querySelector(".brand").href;
let shownPath = currentPath();

function showAddress() {
  for (const place of document.querySelectorAll("[data-root]")) place.textContent = root();
}

function show(page) {
  document.title = page.title;
  document.body.replaceWith(page.body);
  showAddress();
}

function refill(ids, page) {
  const focused = document.activeElement.id;
  for (const id of ids) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  byId(focused)?.focus({ preventScroll: true });
  showAddress();
}

async function send(form, button) {
  const body = new FormData(form);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const headers = { "X-Requested-With": "fewdim" }; // It shows the guard that the form is ours.
  const reply = await fetch(url, { method: "POST", body, headers });
  if (!reply.ok) return (await reply.json()).detail;
  const page = await parse(reply);
  if (form.dataset.swap) {
    refill(form.dataset.swap.split(" "), page);
    byId("answer").scrollIntoView({ block: "nearest" });
    return "";
  }
  if (reply.url !== location.href) history.pushState(null, "", reply.url);
  shownPath = currentPath();
  // The server keeps no upload, so the form that reads it again gets it from this one.
  const [file, again] = [form.elements.file, page.getElementById("reread")?.elements];
  show(page);
  if (file && again) [again.file.files, again.replaces.checked] = [file.files, true];
  scrollTo(0, 0);
  byId("main").focus({ preventScroll: true });
  return "";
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

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const alert = form.querySelector(".alert");
  [form.ariaBusy, alert.textContent] = ["true", ""];
  const sending = form.id === "key" ? signIn() : send(form, event.submitter);
  alert.textContent = await sending.catch(() => UNREACHABLE);
  form.ariaBusy = null;
  if (alert.textContent) alert.scrollIntoView({ block: "nearest" });
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]") && target.files.length) target.form.requestSubmit();
});

// A file that was refused, then mended and given again, must count as a change.
for (const type of ["click", "dragenter"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches?.("[data-submits]")) target.value = "";
  });
}

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = byId(target.dataset.copy);
  getSelection().selectAllChildren(source);
  // Over plain HTTP there is no clipboard but the old one.
  await (navigator.clipboard?.writeText(source.textContent) ?? document.execCommand("copy"));
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

addEventListener("popstate", () => shownPath === currentPath() || location.reload());

async function follow(live) {
  const reply = await fetch(location.href);
  const page = await parse(reply);
  const fresh = page.getElementById(live.id);
  if (!fresh || !live.isConnected) return;
  if (!fresh.hasAttribute("data-live") && live.id === "job") return show(page);
  live.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  const scrolled = live.querySelector(".scroll");
  const place = [scrolled?.scrollLeft, scrolled?.scrollTop];
  refill([live.id], page);
  live.querySelector(".scroll")?.scrollTo(...place);
}

showAddress();
for (;;) {
  await new Promise((resume) => setTimeout(resume, 700));
  const live = document.querySelector("[data-live]");
  // A job outlives a restart of the server, so a failure only means to ask again.
  if (live && !document.hidden) await follow(live).catch(() => {});
}

// What the pages do in the browser. The server renders all HTML; this fetches it and moves the focus.
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const TYPING_PAUSE = 120;
const FOLLOW_PAUSE = 1500;
const IDLE_PAUSE = 10_000;
const IDLE_AFTER = 300_000;
const TOP = 80;

let toastTimer;
function toast(text) {
  one("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => one("#toast").replaceChildren(), 3000);
}

/** Return the elements at an address, or those of them that `selector` names; null if there is nothing new. */
async function fetched(address, selector, signal, onGone) {
  let response, html;
  try {
    response = await fetch(address, { signal });
    html = await response.text();
  } catch (error) {
    if (error.name !== "AbortError") toast("flex ui has stopped. Run it again.");
    return null;
  }
  if (response.status === 204) return null;
  if (response.status === 404 && onGone) return onGone();
  const page = new DOMParser().parseFromString(html, "text/html");
  if (response.ok) return all(selector ?? "body > *", page);
  if (!one(".problem", page)) toast(html);
  return all(".problem", page);
}

async function fill(element, address, selector, signal) {
  element.ariaBusy = true;
  const elements = await fetched(address, selector, signal);
  if (signal?.aborted) return;
  element.ariaBusy = false;
  if (elements) element.replaceChildren(...elements);
  prepare(element);
}

// `data-load`: a link that gives way to what it leads to, once it comes near.
const nearing = new IntersectionObserver(async (entries) => {
  for (const { target: link } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(link);
    const elements = await fetched(link.dataset.load, link.dataset.select);
    if (!elements || !link.isConnected) continue;
    const { parentElement: parent, nextElementSibling: next } = link;
    const before = next?.getBoundingClientRect().top;
    link.replaceWith(...elements);
    // What the reader is looking at stays in its place.
    if (next?.matches(".chunk")) scrollBy(0, next.getBoundingClientRect().top - before);
    prepare(parent);
  }
}, { rootMargin: "800px" });

function prepare(within) {
  for (const link of all("[data-load]", within)) nearing.observe(link);
  if (one("[data-unfold-edits]")?.ariaPressed === "true") unfoldEdits(true);
  markTurn();
}

// `data-src`: a fold whose inside is fetched when it opens.
document.addEventListener("toggle", ({ target }) => {
  const inside = target.dataset.src && one(":scope > .inside:empty", target);
  if (target.open && inside) fill(inside, target.dataset.src);
}, true);

// `data-live`: a form whose results follow as the user types.
for (const form of all("form[data-live]")) {
  let timer, request;
  const search = () => {
    clearTimeout(timer);
    request?.abort();
    request = new AbortController();
    const address = new URL(form.action);
    address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", address);
    fill(one("#results"), address, "#results > *", request.signal);
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
}

// A conversation: new turns, edits, and the outline.
let changedAt = Date.now();
async function follow(chunk) {
  // What was forgotten must not stay on the screen.
  const elements = await fetched(chunk.dataset.follow, undefined, undefined, () => location.reload());
  if (!elements?.length || !getSelection().isCollapsed) return;
  if (!elements[0].matches(".chunk")) return toast(elements[0].textContent);
  changedAt = Date.now();
  const wasAtEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - TOP;
  const focused = document.activeElement.closest("[id]")?.id;
  chunk.replaceWith(...elements);
  for (const old of all("details[open]", chunk)) reopen(old);
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus({ preventScroll: true });
  if (wasAtEnd) one("#end").scrollIntoView();
  prepare(document);
  loadOutline();
}

function reopen(old) {
  const now = old.id ? document.getElementById(old.id) : one(`#${CSS.escape(old.closest("[id]")?.id)} .long > details`);
  if (!now || now === old) return;
  // A call that had no result yet is fetched again.
  if (old.dataset.src && old.className === now.className && !old.matches(".waiting")) now.replaceWith(old);
  else now.open = true;
}

async function keepFollowing() {
  for (const chunk of document.hidden ? [] : all("[data-follow]")) {
    if (chunk.isConnected && !chunk.closest("details:not([open])")) await follow(chunk);
  }
  setTimeout(keepFollowing, Date.now() - changedAt < IDLE_AFTER ? FOLLOW_PAUSE : IDLE_PAUSE);
}

function unfoldEdits(open) {
  for (const fold of all(".edit, .run:has(.edit)")) {
    if (fold.dataset.unfolded !== String(open)) fold.open = open;
    fold.dataset.unfolded = open;
  }
}

function loadOutline() {
  fill(one("#outline"), one("#outline").dataset.src);
}

function markTurn() {
  const turns = all(".conversation > .chunk > .turn");
  const turn = turns.findLast((each) => each.getBoundingClientRect().top < innerHeight / 3) ?? turns[0];
  const link = turn && one(`.outline [data-turn="${turn.dataset.turn}"]`);
  if (!link || link.ariaCurrent) return;
  one(".outline [aria-current]")?.removeAttribute("aria-current");
  link.ariaCurrent = true;
  if (one(".session > aside").scrollHeight > innerHeight && innerWidth > 1000) link.scrollIntoView({ block: "nearest" });
}

function showTarget() {
  const target = one(":target");
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

// A file: the story of a line.
let lineRequest;
function chooseLine(line) {
  for (const chosen of all(".source .chosen")) chosen.classList.remove("chosen");
  line.classList.add("chosen");
  for (const block of all(`.block[data-origin="${line.closest(".block").dataset.origin}"]`)) block.classList.add("chosen");
  const address = new URL(one("a", line).href);
  history.replaceState(null, "", address);
  lineRequest?.abort();
  lineRequest = new AbortController();
  fill(one(".why"), `./why${address.search}`, undefined, lineRequest.signal);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // A cookie outlasts the port. Choosing the system's own theme goes back to following the system.
  const seconds = root.dataset.theme === system ? 0 : 400 * 86400;
  document.cookie = `flex_theme=${root.dataset.theme}; Path=/; Max-Age=${seconds}; SameSite=Strict`;
}

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const on = (selector) => event.target.closest(selector);
  const link = on(".session a[href*='#m-']");
  if (on("[data-copy]")) {
    navigator.clipboard.writeText(on("[data-copy]").dataset.copy).then(() => toast("Copied"), () => toast("The browser refused to copy"));
  } else if (on("[data-theme-switch]")) {
    switchTheme();
  } else if (on("[data-unfold-edits]")) {
    const button = on("[data-unfold-edits]");
    button.ariaPressed = button.ariaPressed !== "true";
    unfoldEdits(button.ariaPressed === "true");
  } else if (on(".line, .gutter") && getSelection().isCollapsed && (event.detail || !event.isTrusted)) {
    // Enter on a gutter, unlike a click, follows its link.
    event.preventDefault();
    chooseLine(on(".line") ?? one(".line", on(".block")));
  } else if (link && !on(".sub-agent > summary") && document.getElementById(link.hash.slice(1))) {
    // The message is here already. The address still names it whole, so that it can be copied.
    event.preventDefault();
    location.hash = link.hash;
    history.replaceState(null, "", link.href);
    showTarget();
  }
});

// The keyboard. `data-stop`: where j and k stop. `data-key`: the key that clicks it.
function move(step) {
  const stops = all("[data-stop]").filter((stop) => !stop.closest("details"));
  const top = (stop) => stop.getBoundingClientRect().top;
  const at = stops.indexOf(document.activeElement);
  let next = step > 0 ? stops.find((stop) => top(stop) > TOP) : stops.findLast((stop) => top(stop) < TOP - 16);
  if (at >= 0 && top(stops[at]) > 0 && top(stops[at]) < innerHeight) next = stops[at + step];
  if (!next) return one(".conversation") ? scrollBy(0, step * document.body.scrollHeight) : step < 0 && one("[data-search]")?.focus();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: next.matches(".prompt") ? "start" : "nearest" });
  if (next.matches(".gutter")) next.click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) return target.form.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isInList = target.matches("a[data-stop]");
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    else if (key === "ArrowDown" && target.type === "search") move(1);
    else return;
  } else if (key === "j" || (key === "ArrowDown" && isInList)) move(1);
  else if (key === "k" || (key === "ArrowUp" && isInList)) move(-1);
  else if (key === "/" && one("[data-search]")) one("[data-search]").select(), one("[data-search]").focus();
  else if (key === "/") location = `${one(".brand").href}#search`;
  else if (all("[data-key]").some((each) => each.dataset.key === key)) one(`[data-key="${key}"]`).click();
  else return;
  event.preventDefault();
});

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
if (location.hash === "#search") one("[data-search]")?.focus();
one(".editor select")?.addEventListener("change", ({ target }) => {
  location.search = new URLSearchParams({ cell: target.value });
});
if (one(".session")) {
  const narrow = matchMedia("(max-width: 1000px)");
  const foldOutline = () => { one(".outline").open = !narrow.matches; };
  narrow.addEventListener("change", foldOutline);
  foldOutline();
  loadOutline();
  addEventListener("scroll", markTurn, { passive: true });
  setTimeout(keepFollowing, FOLLOW_PAUSE);
}
// The target is known only once the page has loaded, and earlier messages must not load before it is in view.
addEventListener("load", () => {
  showTarget();
  const line = one(".line:target");
  if (line) line.scrollIntoView({ block: "center" }), chooseLine(line);
  prepare(document);
});

// The pages work without this. It sends forms without losing the place, the focus or typed text,
// and adds the shortcut keys and the buttons that fill in a field.

const all = (selector) => [...document.querySelectorAll(selector)];
const main = () => document.querySelector("main");

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

function replaceMain(page) {
  const kept = all("[data-keep]").map((field) => [field.name, field.value]);
  const open = all("details[id][open]").map((details) => details.id);
  const focused = document.activeElement;
  const samePage = page.title === document.title;
  document.title = page.title;
  main().replaceWith(page.querySelector("main"));

  for (const [name, value] of kept) {
    for (const field of all("[data-keep]")) if (field.name === name) field.value = value;
  }
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  const twin = all("main :is(button, input)").find(
    (other) =>
      other.tagName === focused.tagName &&
      other.name === focused.name &&
      other.type === focused.type &&
      other.textContent === focused.textContent,
  );
  main().tabIndex = -1;
  (twin ?? main()).focus({ preventScroll: true });
  if (!samePage) scrollTo(0, 0);
  const latest = document.querySelector("[role=alert]") ?? all("[data-reveal]").at(-1);
  latest?.scrollIntoView({ block: "nearest" });
  announce(all("[data-announce]").map((element) => element.textContent).join(". "));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.hasAttribute("action")) return; // it leads to another page
  event.preventDefault();
  if (main().ariaBusy) return;
  main().ariaBusy = "true";
  const fields = new URLSearchParams(new FormData(form));
  if (event.submitter?.name) fields.set(event.submitter.name, event.submitter.value);
  const posts = form.getAttribute("method") === "post";
  // Not a relative address: fetch refuses one if the page's own holds a password.
  const address = location.origin + location.pathname + (posts ? "" : `?${fields}`);
  try {
    const response = await fetch(address, posts ? { method: "POST", body: fields } : {});
    const text = await response.text();
    const page = new DOMParser().parseFromString(text, "text/html");
    // The page stays as it is, so that a refusal loses nobody's letter.
    if (!response.ok) throw Error(page.querySelector("[role=alert]")?.textContent ?? text);
    replaceMain(page);
    if (!posts) history.replaceState(null, "", `?${fields}`);
  } catch (error) {
    main().ariaBusy = null;
    const notice = document.getElementById("refused") ?? document.createElement("p");
    Object.assign(notice, { id: "refused", className: "notice bad", role: "alert" });
    notice.textContent = `That did not work. ${error.message}`;
    form.after(notice);
    notice.scrollIntoView({ block: "nearest" });
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-send]")) target.form.requestSubmit();
});

function use(source) {
  const { fill, append, value } = source.dataset;
  const field = document.getElementById(fill ?? append);
  if (fill) {
    field.value = value;
    field.focus();
  } else if (!field.value.split(/\s+/).includes(value)) {
    field.value = `${field.value} ${value}`.trim();
    source.classList.add("used");
    announce(`Added ${value}`);
  }
}

document.addEventListener("click", ({ target }) => {
  const source = target.closest("[data-fill], [data-append]");
  if (source) use(source);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("textarea, select, input:not([type=range])")) return;
  if (event.target.matches("[role=button]") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    use(event.target);
  }
  const key = event.key.toLowerCase();
  all("[aria-keyshortcuts]").find((button) => button.ariaKeyShortcuts === key)?.click();
});

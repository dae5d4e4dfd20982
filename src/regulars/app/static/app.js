// The little that forms cannot do alone: uploads, outages, long lists, the live count, progress and the phone's menu.
const here = new URL(location);
if (here.searchParams.has("token")) {
  here.searchParams.delete("token");
  history.replaceState(null, "", here);
}
const GONE = "Regulars is not answering. Check that it is still running.";
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const menu = document.querySelector("#menu");
menu.onclick = () => (menu.ariaExpanded = menu.ariaExpanded !== "true");
const current = document.querySelector("nav [aria-current]"), sidebar = document.querySelector("header");
if (current) sidebar.scrollTop = current.offsetTop + 2 * current.offsetHeight - sidebar.clientHeight;

const mistaken = document.querySelector("[aria-invalid], .field .mistake");
for (let fold = mistaken; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
mistaken?.focus();

// The second half of a double click presses nothing, even if it lands on the next page.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());

// A change is sent only while the app answers, so that an outage loses nothing that was typed.
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event, outage = document.querySelector("#outage");
  if (form.cleared || (form.method !== "post" && !form.copying)) return void (form.cleared = false);
  event.preventDefault();
  form.ariaBusy = true;
  await form.copying;
  const reply = await fetch("/alive").catch(() => null);
  outage.textContent = reply?.ok ? "" : `${reply ? await reply.text() : GONE} Nothing was sent.`;
  form.ariaBusy = reply?.ok || null;
  if (reply?.ok && form.reportValidity()) {
    form.cleared = true;
    form.requestSubmit(submitter);
  }
});
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// Sends an input's files. Gives the last one's key, or nothing if that failed.
async function copy(input, status) {
  const files = [...input.files];
  status.className = "note";
  try {
    if (files.reduce((size, file) => size + file.size, 0) > input.dataset.room) {
      throw new Error("That is too much to add at once. Add fewer or smaller files.");
    }
    let key = "";
    for (const file of files) {
      status.textContent = `Copying ${file.name}…`;
      const address = `/add/${input.dataset.kind}?${new URLSearchParams({ name: file.name })}`;
      const reply = await fetch(address, { method: "PUT", body: file });
      key = await reply.text();
      if (!reply.ok) throw new Error(key);
    }
    status.textContent = "";
    return key;
  } catch (error) {
    status.className = "mistake";
    status.textContent = error instanceof TypeError ? GONE : error.message;
    return (input.value = "");
  }
}

for (const input of document.querySelectorAll("input[type=file]")) {
  const { form, previousElementSibling: kept, nextElementSibling: status } = input;
  const add = async () => (await copy(input, document.querySelector("#sending"))) && location.assign("/add");
  const attach = async () => {
    kept.value = await copy(input, status);
    kept.dispatchEvent(new Event("input", { bubbles: true }));
    // A list must not be drawn without the refusals that were meant to go with it.
    input.setCustomValidity(status.textContent && "Choose this file again.");
  };
  input.onchange = form ? () => (form.copying = Promise.all([form.copying, attach()])) : add;
}

// A long list of choices is one stop for Tab. Arrows move in it, and its search box narrows it.
for (const search of document.querySelectorAll("[data-narrows]")) {
  const list = search.nextElementSibling, boxes = [...list.querySelectorAll("input")];
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
  const matches = (box) => plain(box.parentElement.textContent).includes(plain(search.value));
  const stopAt = (stop) => boxes.forEach((box) => (box.tabIndex = box === stop ? 0 : -1));
  search.oninput = () => {
    for (const box of boxes) box.parentElement.hidden = !(box.checked || matches(box));
    stopAt(boxes.find(matches) ?? boxes.find((box) => box.checked));
  };
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    boxes.find(matches)?.focus();
  };
  list.addEventListener("focusin", (event) => stopAt(event.target));
  list.onkeydown = (event) => {
    const shown = boxes.filter((box) => !box.parentElement.hidden), at = shown.indexOf(event.target);
    const to = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    shown.at(to % shown.length).focus();
  };
  search.oninput();
}

// Puts a fragment of the server's into an element, and gives the reply's status.
async function fill(element, address) {
  try {
    const reply = await fetch(address), text = await reply.text();
    if (reply.status === 200 && element.filledWith !== text) element.innerHTML = element.filledWith = text;
    else if (!reply.ok) element.textContent = element.filledWith = "That did not work. Reload the page.";
    return reply.status;
  } catch {
    element.textContent = element.filledWith = GONE;
    return 0;
  }
}

async function watch(steps) {
  for (let status = 0; status === 0 || status === 200; await pause(status ? 0 : 1000)) {
    status = await fill(steps, steps.dataset.watch);
  }
  location.replace(location.pathname);
}
document.querySelectorAll("[data-watch]").forEach(watch);

// One count at a time, and the last is always of the form as it stands.
for (const count of document.querySelectorAll("[data-count]")) {
  const form = count.closest("form");
  const asked = () => `${new URLSearchParams([...new FormData(form)].filter(([name]) => name !== "name"))}`;
  let counted = null;
  const recount = async () => {
    if (count.ariaBusy || asked() === counted) return;
    count.ariaBusy = true;
    while (asked() !== counted) {
      await pause(200);
      counted = asked();
      await fill(count, `${count.dataset.count}?${counted}`);
    }
    count.ariaBusy = null;
  };
  form.addEventListener("input", recount);
  recount();
}

drawCharts();

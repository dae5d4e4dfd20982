// The little that forms cannot do alone: uploads, the live count, a job's progress and the phone's menu.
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

addEventListener("submit", ({ target }) => (target.ariaBusy = target.method === "post" ? true : null));
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

for (const input of document.querySelectorAll("input[type=file]")) {
  input.onchange = async () => {
    const files = [...input.files], status = document.querySelector("#sending");
    status.className = "";
    try {
      if (files.reduce((size, file) => size + file.size, 0) > input.dataset.room) {
        throw new Error("Those files are too large to add at once. Add fewer at a time.");
      }
      for (const file of files) {
        status.textContent = `Copying ${file.name}…`;
        const address = `/add/${input.dataset.kind}?${new URLSearchParams({ name: file.name })}`;
        const reply = await fetch(address, { method: "PUT", body: file });
        if (!reply.ok) throw new Error(await reply.text());
      }
      location.assign("/add");
    } catch (error) {
      status.className = "mistake";
      status.textContent = error instanceof TypeError ? GONE : error.message;
      input.value = "";
    }
  };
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
      if ((await fill(count, `${count.dataset.count}?${counted}`)) !== 200) break;
    }
    count.ariaBusy = null;
  };
  form.addEventListener("input", recount);
  recount();
}

drawCharts();

// The kiosk: welcome, shopping, questions, thanks. All that it knows of a person is in `visit`, which a reset drops.
const settings = JSON.parse(document.body.dataset.settings);
const store = new URLSearchParams(location.search).get("store");
const $ = (selector, within = document) => within.querySelector(selector);
const prices = new Intl.NumberFormat(
  settings.language,
  settings.currency ? { style: "currency", currency: settings.currency } : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
);
let visit, idleTimer, noticeTimer, searchTimer;

// The key comes once, after #key= in the address, which browsers never send to a server.
function takeKey() {
  if (!location.hash.startsWith("#key=")) return;
  localStorage.setItem("regulars-key", decodeURIComponent(location.hash.slice(5)));
  history.replaceState(null, "", location.pathname + location.search);
}

function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

function notify(text) {
  $("#notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").textContent = ""), 5000);
}

// Gives null after a failure, or if the person has left meanwhile, so that the next one never sees the answer.
async function call(path, body) {
  const asker = visit;
  const key = localStorage.getItem("regulars-key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  let trouble = settings.words.trouble;
  try {
    const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(12000) };
    const response = await fetch(path, options);
    const answer = await response.json();
    if (response.ok) return asker === visit ? answer : null;
    if (response.status === 429) trouble = settings.words.wait;
    if (response.status === 401) trouble = "This kiosk has no valid key. Staff: open it once with #key=KEY after its address.";
  } catch {
    // The service is out of reach, and the notice says so.
  }
  if (asker === visit) notify(trouble);
  return null;
}

function record(type, fields) {
  return call("v1/events", { id: randomId(), type, customer: visit.card, visitor: visit.id, ...fields });
}

function show(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  $("#notice").textContent = "";
  scrollTo(0, 0);
}

function reset() {
  visit = { id: randomId(), card: null, cart: new Map(), opinions: new Map(), searches: 0, asks: 0 };
  clearTimeout(idleTimer);
  clearTimeout(searchTimer);
  for (const list of ["#cart", "#offers", "#products"]) $(list).replaceChildren();
  for (const form of document.forms) form.reset();
  show("welcome");
  $("#card").focus();
}

function resetIn(seconds) {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(reset, seconds * 1000);
}

function drawPicture(frame, product) {
  const hue = [...(product.category ?? product.name)].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 7);
  frame.style.setProperty("--hue", hue);
  frame.ariaHidden = "true";
  frame.textContent = (product.name.match(/[\p{L}\p{N}]+/gu) ?? []).slice(0, 2).map((word) => [...word][0]).join("");
  if (!product.image) return;
  const picture = new Image();
  picture.alt = "";
  picture.onload = () => frame.replaceChildren(picture);
  picture.src = /^(https?:|data:|\/|images\/)/i.test(product.image) ? product.image : `images/${product.image}`;
}

function fromTemplate(template, product) {
  const element = $(template).content.firstElementChild.cloneNode(true);
  element.dataset.item = product.item;
  $(".name", element).textContent = product.name;
  if ($(".picture", element)) {
    drawPicture($(".picture", element), product);
    $(".price", element).textContent = product.price === null ? "" : prices.format(product.price);
  }
  return element;
}

function productButton(template, product) {
  const element = fromTemplate(template, product);
  $("button", element).onclick = () => choose(product, !visit.cart.has(product.item));
  return element;
}

function markChosen() {
  for (const tile of $("#products").children) $("button", tile).ariaPressed = visit.cart.has(tile.dataset.item);
}

function choose(product, wanted) {
  if (wanted) visit.cart.set(product.item, product);
  else visit.cart.delete(product.item);
  $("#cart").replaceChildren(...[...visit.cart.values()].map((chosen) => productButton("#chosen", chosen)));
  markChosen();
  loadOffers();
}

function find(text) {
  return call(`v1/items?${new URLSearchParams({ q: text, n: 60, ...(store && { store }) })}`);
}

async function loadProducts() {
  const turn = ++visit.searches;
  const products = await find($("#search").value);
  if (!products || turn !== visit.searches) return;
  $("#products").replaceChildren(...products.map((product) => productButton("#product", product)));
  $("#products").classList.add("loaded");
  markChosen();
}

function offerCard(offer, reply) {
  const card = fromTemplate("#offer", offer);
  $(".reason", card).textContent = offer.reason;
  const mark = () => {
    $(".good", card).ariaPressed = visit.opinions.get(offer.item) === true;
    $(".bad", card).ariaPressed = visit.opinions.get(offer.item) === false;
  };
  const rate = async (good) => {
    if (!(await record("rated", { reply, item: offer.item, good }))) return;
    visit.opinions.set(offer.item, good);
    mark();
  };
  $(".good", card).onclick = () => rate(true);
  $(".bad", card).onclick = () => rate(false);
  $(".add", card).onclick = () => {
    if (!visit.cart.has(offer.item)) record("added", { reply, item: offer.item });
    choose(offer, true);
  };
  mark();
  return card;
}

async function loadOffers() {
  const turn = ++visit.asks;
  const exclude = [...visit.opinions].filter(([, good]) => !good).map(([item]) => item);
  const answer = await call("v1/kiosk/offers", { card: visit.card, visitor: visit.id, store, cart: [...visit.cart.keys()], exclude });
  if (!answer || turn !== visit.asks) return;
  $("#offers").replaceChildren(...answer.items.map((offer) => offerCard(offer, answer.id)));
  $("#offers").classList.add("loaded");
}

function begin(card) {
  visit.card = card;
  for (const list of ["#offers", "#products"]) $(list).classList.remove("loaded");
  show("shopping");
  loadProducts();
  loadOffers();
}

function ask(number) {
  const question = settings.questions[number];
  if (!question) {
    show("thanks");
    return resetIn(Math.min(3, settings.idle_seconds));
  }
  $("#progress").textContent = `${number + 1} / ${settings.questions.length}`;
  $("#question").textContent = question.text;
  const buttons = question.answers.map((answer) => {
    const button = Object.assign(document.createElement("button"), { textContent: answer });
    button.onclick = () => {
      record("answered", { question: question.text, answer });
      ask(number + 1);
    };
    return button;
  });
  $("#answers").replaceChildren(...buttons);
  show("asking");
}

$("#card-form").onsubmit = async (event) => {
  event.preventDefault();
  const card = $("#card").value.trim();
  $("#card").value = "";
  const answer = card && (await call("v1/kiosk/card", { card }));
  if (answer?.known) begin(card);
  else if (answer) notify(settings.words.unknown_card);
};

// A scanner types a product's id and presses Enter.
$("#search-form").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("#search").value.trim();
  clearTimeout(searchTimer);
  $("#search").select(); // so that the next scan replaces this one
  const found = await find(text);
  if (!found) return;
  if (found[0]?.item === text || found.length === 1) {
    if ($("#search").value.trim() === text) $("#search").value = "";
    choose(found[0], true);
  }
  loadProducts();
};

$("#search").oninput = () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(loadProducts, 150);
};
$("#guest").onclick = () => begin(null);
$("#done").onclick = () => ask(0);
$("#skip").onclick = () => ask(Infinity);

// A scan must land in the field, whatever was touched last.
addEventListener("keydown", (event) => {
  const field = $("section:not([hidden]) input");
  if (!field || document.activeElement === field || !/^\S$/.test(event.key) || event.ctrlKey || event.metaKey) return;
  field.value = "";
  field.focus();
});
for (const sign of ["pointerdown", "keydown", "input"]) {
  addEventListener(sign, () => $("#thanks").hidden && resetIn(settings.idle_seconds), true);
}
addEventListener("hashchange", takeKey);
takeKey();
reset();

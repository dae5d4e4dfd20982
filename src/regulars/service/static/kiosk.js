// The kiosk: welcome, shopping, questions, thanks. All that it knows of a person is in `visit`, which a reset drops.
import { RETRY, flush, post, randomId, request, takeKey } from "./calls.js";
import { codesIn, listen, scanIn } from "./scanner.js";

const DOUBLE_TAP = 500;
const settings = JSON.parse(document.body.dataset.settings);
const { words } = settings;
const $ = (selector, within = document) => within.querySelector(selector);
const prices = new Intl.NumberFormat(
  settings.language,
  settings.currency ? { style: "currency", currency: settings.currency } : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
);
const settleTimers = new WeakMap();
let visit, idleTimer, noticeTimer, searchTimer, setUpTimer, noticeAbout;
let store = new URLSearchParams(location.search).get("store") ?? localStorage.getItem("regulars-store");
let firstScreen = "welcome";

// A notice that is `about` a call goes as soon as that call succeeds.
function notify(text, about = null) {
  $("#notice").textContent = text;
  noticeAbout = about;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").textContent = ""), 5000);
}

function report(about, status, retried) {
  if (status === 200) return noticeAbout === about && notify("");
  const usual = status === 429 ? words.wait : retried ? words.offline : words.trouble;
  notify([401, 403].includes(status) ? "This kiosk has no valid key. Staff: open it once with #key=KEY after its address." : usual, about);
}

// Gives null after a failure, or if the person has left meanwhile, so that the next one never sees the answer.
// With `wanted`, it tries again for as long as that says so.
async function call(path, body, wanted) {
  const asker = visit;
  const current = () => asker === visit && (wanted?.() ?? true);
  while (current()) {
    const { status, answer } = await request(path, body);
    if (!current()) break;
    const again = wanted && status !== 422;
    report(path.split("?")[0], status, again);
    if (status === 200) return answer;
    if (!again) break;
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
  return null;
}

function record(type, fields) {
  post({ type, visitor: visit.id, ...fields }, visit.card);
}

// What has just changed takes no touch for a moment, so the second half of a double tap does nothing.
function settle(element) {
  element.classList.add("settling");
  clearTimeout(settleTimers.get(element));
  settleTimers.set(element, setTimeout(() => element.classList.remove("settling"), DOUBLE_TAP));
}

function show(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  settle($(`#${name}`));
  notify("");
  scrollTo(0, 0);
}

function reset() {
  visit = { id: randomId(), card: null, cart: new Map(), opinions: new Map(), added: new Set(), searches: 0, asks: 0 };
  clearTimeout(idleTimer);
  clearTimeout(searchTimer);
  for (const list of ["#cart", "#offers", "#products"]) $(list).replaceChildren();
  for (const form of document.forms) form.reset();
  show(firstScreen);
  $("#card").focus();
}

function textButton(text, onclick) {
  return Object.assign(document.createElement("button"), { textContent: text, onclick });
}

// Checks the key and the store, until the service answers. Staff are asked about a store that it does not know.
async function setUp() {
  clearTimeout(setUpTimer);
  const { status, answer } = await request(`v1/kiosk/stores?${new URLSearchParams({ store: store ?? "" })}`);
  report("set-up", status, true);
  if (status !== 200) return void (setUpTimer = setTimeout(setUp, RETRY));
  if (!store || answer.known || !answer.stores.length || store === localStorage.getItem("regulars-new-store")) return;
  const use = (name, isNew) => () => {
    localStorage.setItem("regulars-store", (store = name));
    if (isNew) localStorage.setItem("regulars-new-store", name);
    history.replaceState(null, "", `?${new URLSearchParams({ store })}`);
    firstScreen = "welcome";
    reset();
  };
  const keep = Object.assign(textButton(`“${store}” is a new store`, use(store, true)), { className: "quiet" });
  $("#setup h1").textContent = `No store is called “${store}”`;
  $("#stores").replaceChildren(...answer.stores.map((name) => textButton(name, use(name))), keep);
  firstScreen = "setup";
  reset();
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
  const isAddress = /^(https?:|data:|\/)/i.test(product.image);
  const name = product.image.replace(/^images\//i, "");
  const [likely, other] = isAddress
    ? [name, name.replaceAll("#", "%23")]
    : [`images/${name.split("/").map(encodeURIComponent).join("/")}`, `images/${name}`];
  if (other !== likely) picture.addEventListener("error", () => (picture.src = other), { once: true });
  picture.src = likely;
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
  $("button", element).onclick = () => {
    settle(element.closest("#cart") ?? element);
    choose(product, !visit.cart.has(product.item));
  };
  return element;
}

function markChosen() {
  for (const tile of $("#products").children) $("button", tile).ariaPressed = visit.cart.has(tile.dataset.item);
}

function choose(product, wanted) {
  if (wanted) visit.cart.set(product.item, product);
  else visit.cart.delete(product.item);
  $("#cart").replaceChildren(...[...visit.cart.values()].map((chosen) => productButton("#chosen", chosen)));
  const where = (list) => [...$(list).children].find((entry) => entry.dataset.item === product.item);
  where("#cart")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (wanted && where("#offers")) {
    where("#offers").remove();
    settle($("#offers"));
  }
  markChosen();
  loadOffers();
}

function find(text, wanted) {
  return call(`v1/items?${new URLSearchParams({ q: text, n: 60, in_stock: true, ...(store && { store }) })}`, undefined, wanted);
}

async function loadProducts() {
  const turn = ++visit.searches;
  const products = await find($("#search").value, () => turn === visit.searches);
  if (!products) return;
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
  const rate = (good) => {
    if (visit.opinions.get(offer.item) !== good) record("rated", { reply, item: offer.item, good });
    visit.opinions.set(offer.item, good);
    mark();
  };
  $(".good", card).onclick = () => rate(true);
  $(".bad", card).onclick = () => rate(false);
  $(".add", card).onclick = () => {
    if (!visit.added.has(offer.item)) record("added", { reply, item: offer.item });
    visit.added.add(offer.item);
    choose(offer, true);
  };
  mark();
  return card;
}

async function loadOffers() {
  const turn = ++visit.asks;
  const exclude = [...visit.opinions].filter(([, good]) => !good).map(([item]) => item);
  const asked = { card: visit.card, visitor: visit.id, store, cart: [...visit.cart.keys()].slice(-200), exclude: exclude.slice(-200) };
  const answer = await call("v1/kiosk/offers", asked, () => turn === visit.asks);
  if (!answer) return;
  settle($("#offers"));
  $("#offers").replaceChildren(...answer.items.map((offer) => offerCard(offer, answer.id)));
  $("#offers").classList.add("loaded");
}

function begin(card) {
  reset();
  resetIn(settings.idle_seconds);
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
  const choice = (answer) => () => {
    record("answered", { question: question.text, answer });
    ask(number + 1);
  };
  $("#answers").replaceChildren(...question.answers.map((answer) => textButton(answer, choice(answer))));
  show("asking");
}

async function tryCards(cards) {
  for (const card of cards) {
    const answer = await call("v1/kiosk/card", { card });
    if (!answer) return;
    if (answer.known) return begin(card);
  }
  notify(words.unknown_card);
}

$("#card-form").onsubmit = (event) => {
  event.preventDefault();
  const cards = codesIn($("#card").value.trim());
  $("#card").value = "";
  if (cards.length) tryCards(cards);
};

// Enter adds the product that was scanned, or the only one found. Another person's card begins their visit.
$("#search-form").onsubmit = async (event) => {
  event.preventDefault();
  const [asker, text] = [visit, $("#search").value.trim()];
  if (!text) return;
  clearTimeout(searchTimer);
  $("#search").select(); // so that the next scan replaces this one
  const scan = await call("v1/kiosk/scan", { codes: codesIn(text), store, cards: Boolean(scanIn(text)) || /[\d@]/.test(text) });
  if (asker !== visit) return;
  if (scan?.card && scan.card !== visit.card) return begin(scan.card);
  const found = scan?.product ? [scan.product] : scan && !scan.card && (await find(text));
  if (asker !== visit) return;
  if (scan?.product && !scan.in_stock) notify(words.unavailable);
  else if (found?.length === 1) choose(found[0], true);
  if ((scan?.card || found?.length === 1) && $("#search").value.trim() === text) $("#search").value = "";
  loadProducts();
};

$("#search").oninput = () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(loadProducts, 150);
};
$("#guest").onclick = () => begin(null);
$("#done").onclick = () => ask(0);
$("#skip").onclick = () => ask(Infinity);

listen((card) => {
  if (firstScreen !== "welcome") return;
  reset();
  tryCards([card]);
});
for (const sign of ["pointerdown", "keydown", "input"]) {
  addEventListener(sign, () => $("#thanks").hidden && resetIn(settings.idle_seconds), true);
}
addEventListener("hashchange", () => {
  takeKey();
  setUp();
});
takeKey();
if (store !== null) localStorage.setItem("regulars-store", store);
reset();
setUp();
flush();

// A scanner is a keyboard that types faster than a person, and ends with Enter.
const PAUSE = 100;
const SHORTEST = 3;
let burst = "", lastKey = 0, scanned = "";

// The scan with which a field's text ends, if Enter has just ended one.
export function scanIn(text) {
  return text.endsWith(scanned) ? scanned : "";
}

// What a field's text may stand for: all of it, or only a scan that came after some typing.
export function codesIn(text) {
  return [...new Set([text, scanIn(text)])].filter(Boolean);
}

// A scan lands in the screen's field, whatever was touched last. On a screen with none, `withoutField` gets it.
export function listen(withoutField) {
  addEventListener("keydown", (event) => {
    const field = document.querySelector("section:not([hidden]) input");
    const typed = event.key?.length === 1 && !event.ctrlKey && !event.metaKey;
    if (!typed && event.key !== "Enter") return;
    if (event.timeStamp - lastKey > PAUSE) burst = "";
    lastKey = event.timeStamp;
    scanned = !typed && burst.length >= SHORTEST ? burst.trim() : "";
    burst = typed ? burst + event.key : "";
    if (typed && event.key !== " " && field && document.activeElement !== field) {
      field.value = "";
      field.focus();
    } else if (scanned && !field) {
      event.preventDefault(); // or Enter would press a button
      withoutField(scanned);
    }
  });
}

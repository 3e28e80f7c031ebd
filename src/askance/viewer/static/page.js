// What both pages share. Users' text only ever reaches the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { colour, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  if (colour) made.style.setProperty("--colour", colour);
  made.append(...children);
  return made;
}

/** The server's answer. A refusal becomes an error with the server's own words. */
export async function ask(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("askance is no longer running. Start it again to go on.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const askJson = async (path, options) => (await ask(path, options)).json();

export function say(text, isError = false) {
  $("status").textContent = text;
  $("status").classList.toggle("error", isError);
}

/** Show a message over the picture, or take it away. */
export function notice(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

export function clock(seconds, decimals = 2) {
  const rounded = Number(Math.max(seconds, 0).toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** A cleared context that draws in CSS pixels, sharp on any screen. */
export function contextOf(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** Call a function for each key, unless the key is meant for a field or a button. */
export function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const name = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (key.length > 1 ? key : key.toLowerCase());
    const isTyped = target.matches("input:not([type=checkbox]), select");
    const isPressed = key === " " && target.matches("button, input");
    if (!actions[name] || isTyped || isPressed || event.altKey || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    actions[name](event);
  });
  // A control that was used with the mouse must not keep the keys to itself.
  addEventListener("click", ({ target, detail }) => detail && target.matches("button, [type=checkbox]") && target.blur());
}

// The faces of photos, scans and depth frames, a screenful at a time.

import { $, askJson, element } from "./page.js";

const AT_A_TIME = 60;
const ORDERS = {
  number: (face) => face.number,
  unsure: (face) => face.confidence,
  sure: (face) => -face.confidence,
  turned: (face) => -Math.abs(face.yaw_deg),
};

export class Gallery {
  #faces = [];
  #shown = [];

  constructor(about, onDrop) {
    Object.assign(this, { about, onDrop });
    $("label-filter").append(new Option("Any expression", ""), ...about.labels.map((label, k) => new Option(label, k)));
    for (const id of ["search", "label-filter", "reliable-filter", "order"]) $(id).oninput = () => this.#filter(AT_A_TIME);
    this.watcher = new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.#add(AT_A_TIME), { rootMargin: "400px" });
  }

  async reload() {
    this.#faces = await askJson("gallery");
    this.#filter(Math.max($("faces").children.length, AT_A_TIME));
  }

  #filter(count) {
    const [words, label, reliable] = [$("search").value.toLowerCase(), $("label-filter").value, $("reliable-filter").value];
    const key = ORDERS[$("order").value];
    this.#shown = this.#faces
      .filter((face) => face.source.toLowerCase().includes(words))
      .filter((face) => ["", String(face.label)].includes(label) && ["", String(face.reliable)].includes(reliable))
      .sort((a, b) => key(a) - key(b));
    $("count").textContent = `${this.#shown.length.toLocaleString()} of ${this.#faces.length.toLocaleString()} faces`;
    $("faces").replaceChildren();
    this.#add(count);
  }

  #add(count) {
    const start = $("faces").children.length;
    $("faces").append(...this.#shown.slice(start, start + count).map((face) => this.#card(face)));
    this.watcher.disconnect(); // watching anew tells at once whether the end is still in sight
    if (start + count < this.#shown.length) this.watcher.observe($("more"));
  }

  #card(face) {
    const picture = element("img", { loading: "lazy", src: `api/gallery/${face.number}.jpg`, alt: "" });
    picture.onerror = () => (picture.alt = "The file is missing, or cannot be shown.");
    return element(
      "li",
      { colour: this.about.colours.labels[face.label] },
      picture,
      element("h2", {}, `${this.about.labels[face.label]} ${face.confidence.toFixed(2)}`),
      element("p", { className: "quiet", title: face.source }, `${face.source.split(/[/\\]/).at(-1)}${face.track ? `, face ${face.track}` : ""}`),
      ...(face.reliable ? [] : [element("p", { className: "doubt" }, `Not reliable${face.message ? `: ${face.message}` : ""}`)]),
      element("button", { title: "Leave this face out of summaries", onclick: () => this.onDrop(face) }, "Drop"),
    );
  }
}

// The timeline: a ruler with the events, and a lane for each person. It seeks, zooms and selects.

import { $, clock, contextOf } from "./page.js";
import { bisect } from "./recording.js";

export const POSE_LINES = { yaw: "#e8ebef", pitch: "#4cc2ff", roll: "#b9a0ff" };
export const NOT_RELIABLE = "#5b4a2a";
const HEIGHTS = { tracks: 18, episodes: 16, scores: 44, units: 54, pose: 32 };
const TITLES = { episodes: "episodes", scores: "expressions", units: "action units", pose: "head pose" };
const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const [GAP, RULER, EVENTS, LEAST_SPAN_S] = [3, 22, 18, 0.5];
const [QUIET, WELL] = ["#9aa5b2", "#14171c"];

export class Timeline {
  selected = null;
  #isQueued = false;

  constructor({ onSeek, onSelect }) {
    const root = $("timeline");
    root.onpointerdown = (event) => {
      const { time, track } = this.#at(event);
      if (event.button || event.target === $("lanes")) return; // its scroll bar
      if (track) onSelect(track);
      if (time !== null) root.setPointerCapture(event.pointerId), onSeek(time);
    };
    root.onpointermove = (event) => {
      const { time, text } = this.#at(event);
      if (root.hasPointerCapture(event.pointerId) && time !== null) onSeek(time);
      this.#tip(event, text);
    };
    root.onpointerleave = () => ($("tip").hidden = true);
    root.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    $("lanes").onscroll = () => this.redraw();
    new ResizeObserver(() => this.redraw()).observe(root);
  }

  show(recording, end) {
    Object.assign(this, { recording, end, from: 0, span: end, time: 0, selected: null });
    this.redraw();
  }

  zoom(factor, around = this.time) {
    const span = Math.min(Math.max(this.span * factor, LEAST_SPAN_S), this.end);
    this.#view(around - ((around - this.from) * span) / this.span, span);
  }

  /** Move the playhead, and bring it into view. */
  moveTo(time) {
    if (time !== this.time && (time < this.from || time > this.from + this.span)) this.#view(time - 0.1 * this.span, this.span);
    this.time = time;
    $("playhead").style.translate = `${this.#x(time)}px`;
    $("playhead").hidden = this.#x(time) < this.left;
  }

  /** Scroll to the selected track's lane. */
  reveal() {
    const top = this.recording.people.indexOf(this.selected.owner) * this.#laneHeight;
    const { scrollTop, clientHeight } = $("lanes");
    if (top < scrollTop || top + HEIGHTS.tracks > scrollTop + clientHeight) $("lanes").scrollTop = top;
  }

  redraw() {
    if (this.#isQueued || !this.recording) return;
    this.#isQueued = true;
    requestAnimationFrame(() => {
      this.#isQueued = false;
      if ($("lanes").clientWidth) this.#draw();
    });
  }

  get #parts() {
    const isShown = { units: $("show-units").checked && this.recording.units.length, pose: $("show-pose").checked };
    let top = GAP;
    return Object.entries(HEIGHTS)
      .filter(([name]) => isShown[name] ?? true)
      .map(([name, height]) => ({ name, height, top: (top += height + GAP) - height - GAP }));
  }

  get #laneHeight() {
    const last = this.#parts.at(-1);
    return last.top + last.height + 3 * GAP;
  }

  #x(time) {
    return this.left + ((time - this.from) / this.span) * (this.width - this.left);
  }

  #view(from, span) {
    [this.from, this.span] = [Math.min(Math.max(from, 0), this.end - span), span];
    this.redraw();
  }

  #wheel(event) {
    const sideways = event.shiftKey ? event.deltaY || event.deltaX : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (event.ctrlKey || event.metaKey || (event.target === $("ruler") && !sideways)) {
      this.zoom(Math.exp(Math.min(Math.max(event.deltaY, -40), 40) / 100), this.#at(event).time ?? this.time);
    } else if (sideways) this.#view(this.from + (sideways / this.width) * this.span, this.span);
    else return;
    event.preventDefault();
  }

  /** The time, the track and some words for what lies under the pointer. */
  #at({ clientX, clientY }) {
    const lanes = $("lanes").getBoundingClientRect();
    const [x, y] = [clientX - lanes.left, clientY - lanes.top + $("lanes").scrollTop];
    if (!this.recording) return { time: null };
    const time = x < this.left ? null : this.from + ((x - this.left) / (this.width - this.left)) * this.span;
    const holds = (start, end) => time !== null && start <= time && time < Math.max(end, start + this.span / 400);
    if (clientY < lanes.top) {
      return { time, text: this.recording.events.filter((e) => holds(e.onset_s, e.offset_s)).map((e) => e.name).join(", ") };
    }
    const person = this.recording.people[Math.floor(y / this.#laneHeight)];
    const track = time === null ? person?.tracks[0] : person?.tracks.find((each) => holds(each.start, each.end));
    const part = this.#parts.findLast(({ top }) => top <= y % this.#laneHeight);
    const face = track && time !== null && this.recording.facesAt(time).find((each) => each.track === track);
    if (!face || !part) return { time, track };
    const { labels, units } = this.recording.about;
    const unit = Math.min(Math.floor((((y % this.#laneHeight) - part.top) / part.height) * face.units.length), face.units.length - 1);
    const episode = person.episodes.find((each) => holds(each.onset_s, each.offset_s));
    const best = face.scores.indexOf(Math.max(...face.scores));
    const texts = {
      tracks: () => `Track ${track.track}, ${clock(track.start)} to ${clock(track.end)}`,
      episodes: () => episode && `${episode.expression}, ${clock(episode.onset_s)} for ${episode.duration_s.toFixed(2)} s`,
      scores: () => `${labels[best]} ${face.scores[best].toFixed(2)}${face.isReliable ? "" : ", not reliable"}`,
      units: () => `${Object.entries(units)[unit].join(" ")}: ${face.units[unit].toFixed(2)}`,
      pose: () => Object.keys(POSE_LINES).map((name, k) => `${name} ${face.pose[k]}°`).join(", "),
    };
    return { time, track, text: texts[part.name]() };
  }

  #tip({ clientX, clientY }, text) {
    const [tip, root] = [$("tip"), $("timeline").getBoundingClientRect()];
    [tip.hidden, tip.textContent] = [!text, text || ""];
    tip.style.left = `${Math.min(clientX - root.left + 12, root.width - tip.offsetWidth - 4)}px`;
    tip.style.top = `${Math.min(clientY - root.top + 14, root.height - tip.offsetHeight - 2)}px`;
  }

  /** Only the lanes in sight are drawn, on a canvas that stays in view, however many there are. */
  #draw() {
    const [lanes, plot, { people }] = [$("lanes"), $("plot"), this.recording];
    [this.width, this.left] = [lanes.clientWidth, lanes.clientWidth < 600 ? 84 : 116];
    this.#drawRuler();
    const height = Math.min(lanes.clientHeight, people.length * this.#laneHeight);
    const beyond = people.length * this.#laneHeight - height;
    const top = Math.min(lanes.scrollTop, beyond);
    Object.assign(plot.style, { width: `${this.width}px`, height: `${height}px`, margin: `${top}px 0 ${beyond - top}px` });
    const context = contextOf(plot, this.width, height);
    people.forEach((person, place) => {
      const y = place * this.#laneHeight - top;
      if (y + this.#laneHeight < 0 || y > height) return;
      context.save();
      context.translate(0, y);
      this.#drawLane(context, person, place);
      context.restore();
    });
    this.moveTo(this.time);
  }

  #drawRuler() {
    const { events } = this.recording;
    const height = RULER + (events.length ? EVENTS + GAP : 0);
    Object.assign($("ruler").style, { width: `${this.width}px`, height: `${height}px` });
    const context = contextOf($("ruler"), this.width, height);
    const step = TICKS_S.find((tick) => (tick / this.span) * (this.width - this.left) > 70) ?? this.span / 4;
    context.fillStyle = QUIET;
    for (let tick = Math.ceil(this.from / step); tick * step < this.from + this.span; tick++) {
      context.fillRect(this.#x(tick * step), 5, 1, RULER - 8);
      context.fillText(clock(tick * step, step < 1 ? 1 : 0), this.#x(tick * step) + 4, RULER / 2);
    }
    if (events.length) context.fillText("events", 8, RULER + EVENTS / 2);
    for (const event of events) this.#bar(context, event.onset_s, event.offset_s, RULER, EVENTS, "#c9d2dc", event.name);
  }

  #bar(context, start, end, top, height, colour, text) {
    const [left, right] = [Math.max(this.#x(start), this.left), Math.min(this.#x(end), this.width)];
    if (right < left) return null;
    const box = [left, top, Math.max(right - left - 1, 1), height];
    context.fillStyle = colour;
    context.fillRect(...box);
    context.fillStyle = "black";
    if (box[2] > 20) context.fillText(fitted(context, text, box[2] - 8), left + 4, top + height / 2 + 1);
    return box;
  }

  #drawLane(context, person, place) {
    const [recording, bins] = [this.recording, this.#bins(person)];
    const { labels, colours } = recording.about;
    for (const { name, top, height } of this.#parts) {
      context.fillStyle = name === "tracks" ? person.colour : QUIET;
      context.font = `${name === "tracks" ? "600 13px" : "11px"} system-ui, sans-serif`;
      const key = place < 9 && this.left > 100 ? `[${place + 1}] ` : "";
      context.fillText(fitted(context, TITLES[name] ?? key + person.name, this.left - 12), 8, top + Math.min(height, 18) / 2 + 1);
      context.font = "11px system-ui, sans-serif";
      context.fillStyle = WELL;
      context.fillRect(this.left, top, this.width, height);
      if (name === "tracks") {
        for (const track of person.tracks) {
          const box = this.#bar(context, track.start, track.end, top, height, person.colour + (track === this.selected ? "" : "b0"), `track ${track.track}`);
          Object.assign(context, { strokeStyle: "white", lineWidth: 2 });
          if (box && track === this.selected) context.strokeRect(...box);
        }
      } else if (name === "episodes") {
        for (const { onset_s, offset_s, expression } of person.episodes) {
          this.#bar(context, onset_s, offset_s, top, height, colours.labels[labels.indexOf(expression)], expression);
        }
      } else if (name === "units") {
        context.fillStyle = "#7fd0ff";
        recording.units.forEach((column, k) => {
          const thickness = height / recording.units.length;
          for (const bin of bins) {
            context.globalAlpha = bin.mean(column) / 255;
            if (context.globalAlpha > 0.08) context.fillRect(bin.left, top + k * thickness, bin.width, thickness - 0.5);
          }
        });
        context.globalAlpha = 1;
      } else {
        context.fillStyle = NOT_RELIABLE;
        for (const bin of bins) if (bin.mean(recording.reliable) < 0.5) context.fillRect(bin.left, top, bin.width, height);
        const [columns, lineColours, share] = name === "scores"
          ? [recording.scores, colours.labels, (value) => value / 255]
          : [recording.pose, Object.values(POSE_LINES), (value) => 0.5 + Math.min(Math.max(value / 180, -0.5), 0.5)];
        columns.forEach((column, k) => line(context, bins, lineColours[k], (bin) => top + 1 + (height - 2) * (1 - share(bin.mean(column)))));
      }
    }
  }

  /** A person's rows in view, gathered by pixel, so that an hour draws as fast as a minute. */
  #bins({ rows }) {
    const [{ time, step }, bins] = [this.recording, []];
    let next = bisect(rows.length, (k) => time[rows[k]] + step > this.from);
    while (next < rows.length && time[rows[next]] < this.from + this.span) {
      const [first, left] = [next, Math.max(Math.floor(this.#x(time[rows[next]])), this.left)];
      do next++;
      while (next < rows.length && this.#x(time[rows[next]]) < left + 1);
      const [last, right] = [next, Math.floor(this.#x(time[rows[next - 1]] + step))];
      const mean = (column) => {
        let sum = 0;
        for (let k = first; k < last; k++) sum += column[rows[k]];
        return sum / (last - first);
      };
      const isJoined = first > 0 && time[rows[first]] - time[rows[first - 1]] < Math.max(2.5 * step, this.span / this.width);
      bins.push({ left, width: Math.max(right - left, 1), mean, isJoined });
    }
    return bins;
  }
}

function line(context, bins, colour, heightOf) {
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.3 });
  context.beginPath();
  for (const bin of bins) {
    if (!bin.isJoined) context.moveTo(bin.left, heightOf(bin));
    context.lineTo(bin.left + bin.width / 2, heightOf(bin));
  }
  context.stroke();
}

function fitted(context, text, width) {
  const share = width / context.measureText(text).width;
  return share >= 1 ? text : `${text.slice(0, Math.max(Math.floor(text.length * share) - 1, 0))}…`;
}

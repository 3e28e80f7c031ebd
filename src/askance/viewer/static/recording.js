// One recording's rows, and its tracks and people as they stand after the corrections.

import { ask, askJson } from "./page.js";

/** The first of `count` places at which `isPast` holds. */
export function bisect(count, isPast) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class Recording {
  static async load(number, about) {
    const recording = Object.assign(new Recording(), { number, about });
    const [buffer, tracks] = await Promise.all([
      ask(`recordings/${number}/rows`).then((response) => response.arrayBuffer()),
      askJson(`recordings/${number}/tracks`),
    ]);
    recording.#unpack(buffer);
    recording.#arrange(tracks);
    return recording;
  }

  async reload() {
    this.#arrange(await askJson(`recordings/${this.number}/tracks`));
  }

  /** The layout is that of `CheckedTable.rows`. */
  #unpack(buffer) {
    const count = Number(new BigInt64Array(buffer, 0, 1)[0]);
    let offset = 8;
    const columns = (Type, many) =>
      Array.from({ length: many }, () => new Type(buffer, (offset += count * Type.BYTES_PER_ELEMENT) - count * Type.BYTES_PER_ELEMENT, count));
    [this.time] = columns(Float64Array, 1);
    [this.frame, this.firstTrack] = columns(Int32Array, 2);
    this.box = columns(Int16Array, 4);
    this.pose = columns(Int16Array, 3);
    [this.reliable] = columns(Uint8Array, 1);
    this.scores = columns(Uint8Array, this.about.labels.length);
    this.units = columns(Uint8Array, Object.keys(this.about.units).length);
    const steps = this.time.slice(1, 2000).map((time, k) => time - this.time[k]).filter((step) => step > 0).sort();
    this.step = steps[steps.length >> 1] ?? 0.04;
    this.end = this.time.at(-1) + this.step;
  }

  #arrange({ tracks, episodes, events }) {
    const [pieces, people] = [Map.groupBy(tracks, (track) => track.first_track), new Map()];
    for (const track of tracks) {
      const key = track.person || `track ${track.track}`;
      if (!people.has(key)) people.set(key, { key, tracks: [], rows: [], episodes: [], ...this.#looks(track) });
      track.owner = people.get(key);
      track.owner.tracks.push(track);
    }
    this.trackOf = Array.from(this.frame, (frame, row) => {
      const track = pieces.get(this.firstTrack[row])?.find((each) => each.first_frame <= frame && frame <= each.last_frame);
      if (track) {
        track.owner.rows.push(row);
        track.start ??= this.time[row];
        track.end = this.time[row] + this.step;
      }
      return track;
    });
    for (const episode of episodes) people.get(episode.person).episodes.push(episode);
    Object.assign(this, { tracks, episodes, events, people: [...people.values()] });
  }

  /** A numbered person has the colour that `--annotate` gives them, and keeps it when named. */
  #looks({ person, track, colour_number }) {
    const colours = this.about.colours.people;
    if (!person) return { name: `Track ${track}`, colour: "#ffffff" };
    return { name: /^\d+$/.test(person) ? `Person ${person}` : person, colour: colours[colour_number % colours.length] };
  }

  /** The first row later than a time. */
  after(time) {
    return bisect(this.time.length, (row) => this.time[row] > time + 1e-4);
  }

  /** The faces of the last frame that was read, unless that is long past. */
  facesAt(time) {
    const faces = [];
    const last = this.after(time + 0.002) - 1;
    if (last < 0 || time - this.time[last] > 1.5 * this.step) return faces;
    for (let row = last; this.frame[row] === this.frame[last]; row--) {
      const [track, at] = [this.trackOf[row], (column) => column[row]];
      if (!track) continue;
      faces.unshift({
        track,
        frame: this.frame[row],
        name: track.owner.name,
        colour: track.owner.colour,
        box: this.box.map(at),
        pose: this.pose.map(at),
        isReliable: Boolean(this.reliable[row]),
        scores: this.scores.map((column) => column[row] / 255),
        units: this.units.map((column) => column[row] / 255),
      });
    }
    return faces;
  }
}

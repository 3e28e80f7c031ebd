// Plays a recording: the file itself if the browser can, and else short clips that the server makes.

import { $, ask, askJson, notice } from "./page.js";

export class Player {
  time = 0;
  isPlaying = false;
  picture = { width: 16, height: 9 };
  #videos = [$("video-a"), $("video-b")]; // the one that is shown, and the one with the next clip
  #clips = new Map();
  #playback = null;
  #turn = 0; // an answer that comes after a later request is dropped

  constructor(onChange) {
    this.onChange = onChange;
    for (const video of this.#videos) {
      video.onended = () => this.#ended(video);
      video.onerror = () => this.#failed(video);
    }
  }

  async open(number, end) {
    this.close();
    Object.assign(this, { path: `recordings/${number}`, end, time: 0 });
    const turn = this.#turn;
    try {
      const playback = await askJson(`${this.path}/playback`);
      if (this.path !== `recordings/${number}` || this.#playback) return;
      this.picture = this.#playback = playback;
      this.end = Math.max(end, playback.duration_s);
      await this.seek(this.time);
    } catch (error) {
      if (turn === this.#turn || !this.#playback) notice(error.message);
    }
  }

  close() {
    this.pause();
    this.#turn++;
    for (const video of this.#videos) {
      video.removeAttribute("src");
      video.load();
      delete video.dataset.start;
    }
    for (const index of [...this.#clips.keys()]) this.#forget(index);
    this.#playback = this.path = null;
    notice(null);
  }

  async seek(time) {
    this.time = Math.min(Math.max(time, 0), this.end);
    this.onChange();
    if (!this.#playback) return;
    const turn = ++this.#turn;
    const index = this.#playback.is_native ? null : Math.floor(Math.min(this.time, this.end - 0.001) / this.#playback.clip_s);
    const start = index === null ? 0 : index * this.#playback.clip_s;
    try {
      if (this.#videos[0].dataset.start !== String(start)) await this.#show(index, start, turn);
    } catch (error) {
      if (turn === this.#turn) notice(error.message), this.pause();
      return;
    }
    if (turn !== this.#turn) return;
    this.#videos[0].currentTime = this.time - start + 0.001; // well inside the frame of that time
    if (this.isPlaying) this.play();
    if (index !== null) this.#prepare(index + 1);
  }

  play() {
    if (!this.#playback) return;
    if (!this.isPlaying) requestAnimationFrame(() => this.#tick());
    this.isPlaying = true;
    if (this.time >= this.end - 0.05) this.seek(0);
    else this.#videos[0].play().catch(() => {}); // a later seek or pause overtook it
    this.onChange();
  }

  pause() {
    this.isPlaying = false;
    for (const video of this.#videos) video.pause();
    this.onChange();
  }

  configure(speed, isMuted) {
    for (const video of this.#videos) Object.assign(video, { defaultPlaybackRate: speed, playbackRate: speed, muted: isMuted });
  }

  #tick() {
    if (!this.isPlaying) return;
    const [video] = this.#videos;
    if (!video.paused && !video.seeking) this.time = Number(video.dataset.start) + video.currentTime;
    this.onChange();
    requestAnimationFrame(() => this.#tick());
  }

  async #show(index, start, turn) {
    this.#videos[0].pause();
    if (this.#videos[1].dataset.start !== String(start)) {
      let source = `api/${this.path}/original`;
      if (index !== null) {
        await new Promise((resolve) => setTimeout(resolve, 120)); // a drag passes many clips
        if (turn !== this.#turn) return;
        notice("Preparing the video…");
        source = await this.#clip(index);
      }
      if (turn !== this.#turn) return;
      this.#load(this.#videos[1], source, start);
    }
    notice(null);
    this.#videos.reverse();
    this.#videos.forEach((video, place) => (video.hidden = place > 0));
  }

  async #prepare(index) {
    const [start, turn] = [index * this.#playback.clip_s, this.#turn];
    if (start >= this.end || this.#videos[1].dataset.start === String(start)) return;
    const source = await this.#clip(index).catch(() => null);
    if (source && turn === this.#turn) this.#load(this.#videos[1], source, start);
  }

  #load(video, source, start) {
    Object.assign(video, { src: source, preload: "auto" }).dataset.start = start;
  }

  #clip(index) {
    if (!this.#clips.has(index)) {
      const made = ask(`${this.path}/clips/${index}`).then(async (response) => URL.createObjectURL(await response.blob()));
      made.catch(() => this.#clips.delete(index));
      this.#clips.set(index, made);
      if (this.#clips.size > 12) this.#forget(this.#clips.keys().next().value);
    }
    return this.#clips.get(index);
  }

  #forget(index) {
    this.#clips.get(index).then(URL.revokeObjectURL, () => {});
    this.#clips.delete(index);
  }

  #ended(video) {
    if (video !== this.#videos[0] || !this.isPlaying) return;
    const next = Number(video.dataset.start) + this.#playback.clip_s;
    if (!this.#playback.is_native && next < this.end) return this.seek(next);
    this.time = this.end;
    this.pause();
  }

  #failed(video) {
    if (!this.#playback || !video.getAttribute("src")) return;
    delete video.dataset.start;
    if (!this.#playback.is_native) return notice("This browser cannot play H.264 video."), this.pause();
    this.#playback.is_native = false;
    this.seek(this.time);
  }
}

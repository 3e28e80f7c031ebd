// The page of a table: it joins the player, the timeline, the gallery and the corrections.

import { drawBoxes, readingCard } from "./faces.js";
import { Gallery } from "./gallery.js";
import { $, askJson, clock, element, onKeys, say } from "./page.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { NOT_RELIABLE, POSE_LINES, Timeline } from "./timeline.js";

const LISTED_UNITS = 4;
const about = await askJson("table");
const player = new Player(showMoment);
const timeline = new Timeline({ onSeek: (time) => player.seek(time), onSelect: select });
const gallery = new Gallery(about, (face) => correct("edits", { still: face.number }, "Dropped the face."));
let recording = null;
let boxes = [];
let saving = Promise.resolve();

async function show() {
  const chosen = $("shown").value;
  recording = null;
  player.close();
  [$("gallery").hidden, $("recording").hidden] = [chosen !== "gallery", chosen === "gallery"];
  if (chosen === "gallery") return gallery.reload();
  const loaded = await Recording.load(Number(chosen), about);
  if (chosen !== $("shown").value) return;
  recording = loaded;
  timeline.show(recording, recording.end);
  select(null);
  await player.open(recording.number, recording.end);
  if (recording === loaded && player.end > recording.end + 0.5) timeline.show(recording, player.end);
  if (recording === loaded && !player.time) player.seek(recording.time[0]);
}

function showMoment() {
  if (!recording) return;
  const faces = recording.facesAt(player.time).map((face) => ({ ...face, isSelected: face.track === timeline.selected }));
  boxes = drawBoxes($("overlay"), player.picture, player.picture.clip_s ? faces : [], about.labels);
  $("readings").replaceChildren(...faces.map((face) => readingCard(face, about, LISTED_UNITS)));
  $("clock").textContent = `${clock(player.time)} / ${clock(player.end ?? 0)}${faces.length ? ` · frame ${faces[0].frame}` : ""}`;
  $("play").textContent = player.isPlaying ? "Pause" : "Play";
  $("split").disabled = splitFrame() === null;
  timeline.moveTo(player.time);
}

function select(track) {
  timeline.selected = track;
  [$("track-tools").hidden, $("track-hint").hidden] = [!track, Boolean(track)];
  $("track-card").style.setProperty("--colour", track?.owner.colour ?? "");
  $("track-title").replaceChildren();
  if (track) {
    $("track-title").append(`Track ${track.track}`, element("span", {}, `${track.person ? track.owner.name : "nobody yet"}, ${clock(track.start, 0)} to ${clock(track.end, 0)}`));
    $("name").value = /^\d*$/.test(track.person) ? "" : track.person;
    const options = recording.people.map((person, place) => new Option(person.name, place));
    $("join").replaceChildren(new Option("Join to…", ""), ...options.filter((_, place) => recording.people[place] !== track.owner));
  }
  timeline.redraw();
  showMoment();
}

function selectNext(step) {
  const tracks = recording.people.flatMap((person) => person.tracks);
  const track = tracks.at(timeline.selected ? (tracks.indexOf(timeline.selected) + step) % tracks.length : Math.min(step, 0));
  if (!track) return;
  select(track);
  timeline.reveal();
  if (player.time < track.start || player.time >= track.end) player.seek(track.start);
}

/** The frame at which the selected track would be split, if the playhead is inside it. */
function splitFrame() {
  const [track, frame] = [timeline.selected, recording.frame[recording.after(player.time) - 1]];
  return track && track.first_frame < frame && frame <= track.last_frame ? frame : null;
}

/** Corrections go to the server one after another, in the order that they were made. */
function correct(path, edit, done) {
  saving = saving.then(async () => {
    const count = await askJson(path, { method: "POST", body: JSON.stringify(edit) });
    $("undo").disabled = !count;
    if (recording) {
      const number = timeline.selected?.track;
      await recording.reload();
      const later = edit?.action === "split" && recording.tracks.at(-1);
      select(later || recording.tracks.find((track) => track.track === number) || null);
    } else await gallery.reload();
    say(`${done} Saved.`);
  }).catch((error) => say(error.message, true));
}

function editTrack(action, details, done) {
  const track = timeline.selected?.track;
  if (recording && track !== undefined) correct("edits", { action, recording: recording.number, track, ...details }, `${done(track)}.`);
}

function join(place) {
  const person = recording?.people[place];
  if (person && person !== timeline.selected?.owner) editTrack("join", { other: person.tracks[0].track }, (track) => `Joined track ${track} to ${person.name}`);
}

function step(direction, { shiftKey }) {
  player.pause();
  const row = direction > 0 ? recording.after(player.time) : recording.after(player.time - 0.001) - 1;
  player.seek(shiftKey ? player.time + 5 * direction : (recording.time[row] ?? player.time));
}

function goToEpisode(direction) {
  const onsets = recording.episodes.map((episode) => episode.onset_s).sort((a, b) => direction * (a - b));
  const onset = onsets.find((time) => direction * (time - player.time) > 0.05);
  if (onset === undefined) say(`There is no ${direction > 0 ? "later" : "earlier"} episode.`);
  else player.seek(onset);
}

const inRecording = (action) => (event) => recording && action(event);
const configure = () => player.configure(Number($("speed").value), !$("sound").checked);
const clicks = {
  play: () => (player.isPlaying ? player.pause() : player.play()),
  "next-episode": () => goToEpisode(1),
  "previous-episode": () => goToEpisode(-1),
  "zoom-in": () => timeline.zoom(0.5),
  "zoom-out": () => timeline.zoom(2),
  "zoom-fit": () => timeline.zoom(Infinity),
  split: () => editTrack("split", { frame: splitFrame() }, (track) => `Split track ${track}`),
  drop: () => editTrack("drop", {}, (track) => `Dropped track ${track}`),
  overlay: ({ offsetX, offsetY }) => {
    const hit = boxes.find(({ x, y, width, height }) => x <= offsetX && offsetX <= x + width && y <= offsetY && offsetY <= y + height);
    if (hit) select(hit.face.track), timeline.reveal();
    else clicks.play();
  },
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = inRecording(action);
$("undo").onclick = () => correct("undo", null, "Took back the last correction.");
$("help-button").onclick = () => $("help").showModal();
$("shown").onchange = () => show().catch((error) => say(error.message, true));
$("speed").onchange = $("sound").onchange = configure;
$("show-units").onchange = $("show-pose").onchange = () => timeline.redraw();
$("join").onchange = ({ target }) => (join(target.value), (target.value = ""), target.blur());
$("name").addEventListener("keydown", ({ key, target }) => key === "Escape" && target.blur());
$("name-form").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value;
  editTrack("name", { name }, () => `Named ${name.trim()}`);
  $("name").blur();
};
new ResizeObserver(showMoment).observe($("screen"));

const buttons = { " ": "play", n: "next-episode", p: "previous-episode", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", s: "split", Delete: "drop", Backspace: "drop", "Ctrl+z": "undo", "?": "help-button" };
onKeys({
  ...Object.fromEntries(Object.entries(buttons).map(([key, id]) => [key, () => $(id).click()])),
  ...Object.fromEntries([..."123456789"].map((key) => [key, () => join(key - 1)])),
  ArrowLeft: inRecording((event) => step(-1, event)),
  ArrowRight: inRecording((event) => step(1, event)),
  ArrowUp: inRecording(() => selectNext(-1)),
  ArrowDown: inRecording(() => selectNext(1)),
  Escape: inRecording(() => select(null)),
  r: () => ($("name").focus(), $("name").select()),
});

document.title = `${about.name} · askance`;
$("table-name").textContent = about.name;
$("undo").disabled = !about.n_edits;
$("shown").append(...about.recordings.map((name, number) => new Option(name, number)));
if (about.n_stills || !about.recordings.length) $("shown").append(new Option(`Gallery (${about.n_stills.toLocaleString()})`, "gallery"));
const legend = [...about.labels.map((label, k) => [label, about.colours.labels[k]]), ...Object.entries(POSE_LINES), ["not reliable", NOT_RELIABLE]];
$("legend").append(...legend.map(([name, colour]) => element("span", { colour }, name)));
$("shown").onchange();

// The live page. One frame is on its way at a time, so a slow machine drops frames and never lags.

import { drawBoxes, readingCard } from "./faces.js";
import { $, ask, askJson, element, notice, onKeys, say } from "./page.js";

const MOST_WIDTH = 960;
const REFUSALS = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it for this page, then try again.",
  NotFoundError: "No camera was found. Connect one, then try again.",
  NotReadableError: "The camera is in use by another program. Close that, then try again.",
};
const video = $("video");
const snapshot = document.createElement("canvas");

function asFace(row, about) {
  return {
    name: `Person ${row.person}`,
    colour: about.colours.people[row.person % about.colours.people.length],
    box: [row.box_x, row.box_y, row.box_w, row.box_h],
    pose: [row.yaw_deg, row.pitch_deg, row.roll_deg],
    isReliable: row.reliable,
    message: row.message,
    scores: about.labels.map((label) => row[`p_${label}`]),
    units: Object.keys(about.units).map((unit) => row[unit]),
  };
}

async function nextPicture() {
  // A hidden page gets no frame callbacks, and should go on reading.
  await new Promise((resolve) => {
    const timer = setTimeout(resolve, 200);
    video.requestVideoFrameCallback(() => resolve(clearTimeout(timer)));
  });
  const scale = Math.min(MOST_WIDTH / video.videoWidth, 1);
  [snapshot.width, snapshot.height] = [scale * video.videoWidth, scale * video.videoHeight];
  snapshot.getContext("2d").drawImage(video, 0, 0, snapshot.width, snapshot.height);
  const takenMs = performance.now();
  return [await new Promise((resolve) => snapshot.toBlob(resolve, "image/jpeg", 0.9)), takenMs];
}

async function watch() {
  const about = await askJson("about");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: MOST_WIDTH } } });
  try {
    video.srcObject = stream;
    await video.play();
    notice(null);
    const [startMs, recent] = [performance.now(), []];
    while (stream.active) {
      const [body, takenMs] = await nextPicture();
      const time = (about.time_s + (takenMs - startMs) / 1000).toFixed(3);
      const rows = await askJson(`frame?time_s=${time}`, { method: "POST", body });
      const faces = rows.map((row) => asFace(row, about));
      drawBoxes($("overlay"), snapshot, faces, about.labels);
      const nobody = element("p", { className: "card quiet" }, "No face is in view.");
      $("readings").replaceChildren(...(faces.length ? faces.map((face) => readingCard(face, about, Infinity)) : [nobody]));
      [$("rest").disabled, $("save").disabled] = [!faces.length, false];
      recent.push(takenMs);
      while (recent[0] < takenMs - 1000) recent.shift();
      $("rate").textContent = `${recent.length} frames a second`;
    }
    throw new Error("The camera has stopped.");
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

function start() {
  $("retry").hidden = true;
  watch().catch((error) => {
    notice(REFUSALS[error.name] ?? error.message);
    [$("retry").hidden, $("rest").disabled] = [false, true];
  });
}

$("retry").onclick = start;
$("rest").onclick = () =>
  ask("baseline", { method: "POST" }).then(
    () => say("Readings are now measured from this resting face."),
    (error) => say(error.message, true),
  );
$("save").onclick = () => element("a", { href: "camera.csv", download: "camera.csv" }).click();
onKeys({ r: () => $("rest").click(), s: () => $("save").click() });
start();

// Drawing the faces of one moment: boxes over the picture, and a card of readings for each.
// A face has name, colour, box, pose, isReliable, scores, units, and perhaps message and isSelected.

import { contextOf, element } from "./page.js";

const NOT_RELIABLE = "#b8b8b8";

const likeliest = (scores) => scores.indexOf(Math.max(...scores));

/** Returns where each box lies on the canvas. The picture is shown whole and centred. */
export function drawBoxes(canvas, picture, faces, labels) {
  const [context, { clientWidth, clientHeight }] = [contextOf(canvas), canvas];
  const scale = Math.min(clientWidth / picture.width, clientHeight / picture.height);
  const left = (clientWidth - scale * picture.width) / 2;
  const top = (clientHeight - scale * picture.height) / 2;
  context.font = "600 13px system-ui, sans-serif";
  return faces.map((face) => {
    const [x, y, width, height] = face.box.map((length, k) => scale * length + ([left, top][k] ?? 0));
    context.strokeStyle = face.colour;
    context.lineWidth = face.isSelected ? 4 : 2;
    context.setLineDash(face.isReliable ? [] : [6, 4]);
    context.strokeRect(x, y, width, height);
    const text = `${face.name}: ${labels[likeliest(face.scores)]}`;
    const length = context.measureText(text).width + 10;
    const corner = [Math.max(Math.min(x - 1, clientWidth - length), 0), Math.max(y - 20, 0)];
    context.fillStyle = face.isReliable ? face.colour : NOT_RELIABLE;
    context.fillRect(...corner, length, 20);
    context.fillStyle = "black";
    context.fillText(text, corner[0] + 5, corner[1] + 11);
    return { face, x, y, width, height };
  });
}

function meter(name, share, colour) {
  const made = element("div", { className: "meter", colour, title: `${name}: ${share.toFixed(2)}` }, name);
  made.style.setProperty("--share", `${Math.round(100 * share)}%`);
  return made;
}

/** `about` has the labels, units and colours. Only the `mostUnits` strongest units are listed. */
export function readingCard(face, about, mostUnits) {
  const best = likeliest(face.scores);
  const [yaw, pitch, roll] = face.pose.map(Math.round);
  let units = Object.entries(about.units).map(([unit, name], k) => [`${unit.slice(2)} ${name}`, face.units[k]]);
  units = units.filter(([, strength]) => strength != null);
  if (mostUnits < units.length) {
    units = units.filter(([, strength]) => strength >= 0.2).sort((a, b) => b[1] - a[1]).slice(0, mostUnits);
  }
  const remark = face.isReliable ? "" : ` · not reliable${face.message ? `: ${face.message}` : ""}`;
  return element(
    "section",
    { className: "card", colour: face.colour },
    element("h2", {}, face.name, element("span", {}, `${about.labels[best]} ${face.scores[best].toFixed(2)}`)),
    element("p", { className: "quiet" }, `yaw ${yaw}°, pitch ${pitch}°, roll ${roll}°${remark}`),
    ...(mostUnits < Infinity ? [] : [
      element("div", { className: "meters" }, ...about.labels.map((label, k) => meter(label, face.scores[k], about.colours.labels[k]))),
    ]),
    element("div", { className: "meters" }, ...units.map((unit) => meter(...unit, "#4c8dbf"))),
  );
}

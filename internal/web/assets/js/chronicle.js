// The faults and elections of a recording, in words.

import { html } from "#dom";
import { icon } from "#glyph";
import { beats, clock, count, duration, list } from "#words";

/** @import { Entry, Scene } from "#film" */

/**
 * @param {Scene} scene
 * @param {Entry} entry one of the scene's history
 */
export function chronicleItem(scene, { at, note, election }) {
  const time = html("time", {}, clock(at));
  if (!election)
    return html("li", { class: "note" }, html("span", { class: "fault-mark" }), html("p", {}, note ?? ""), time);

  const { start, leader, yielded = [], reason, size, packets } = election;
  const kinds = scene.cast.kinds
    .map((name, kind) => ({ name, sent: packets[kind] }))
    .filter(({ sent }) => sent > 0)
    .sort((a, b) => b.sent - a.sent);
  const total = kinds.reduce((sum, { sent }) => sum + sent, 0);
  const losers = list(yielded.map((node) => scene.name(node)));
  const outcome = `${scene.name(leader)} leads ${size > 1 ? count(size, "node") : "itself"}`;
  const cost = `${duration(at - start)} · ${beats(at - start, scene.cast.beat)} · ${count(total, "packet")}`;
  const text = html(
    "div",
    {},
    html("p", {}, html("strong", {}, outcome), losers && `; ${losers} ${yielded.length > 1 ? "yield" : "yields"}`),
    html("p", { class: "cost" }, cost),
    html("p", { class: "quiet" }, reason),
    html(
      "p",
      { class: "quiet kinds" },
      kinds.map(({ name, sent }) => `${sent.toLocaleString("en")}\u00a0${name}`).join(", "),
    ),
  );
  return html("li", { class: "elected" }, icon("leader", scene.colour(leader)), text, time);
}

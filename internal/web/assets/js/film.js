// The types mirror the Go package film. Times are in microseconds, and nodes are numbered.

import { labels } from "#labels";

/** @typedef {{id: string, tier: number, witness?: boolean, preempt?: boolean}} Member */
/** @typedef {{algorithm: string, majority: boolean, beat: number, members: Member[], kinds: string[]}} Cast */
/**
 * @typedef {object} State
 * @property {number} node
 * @property {"up" | "paused" | "down"} life
 * @property {"follower" | "candidate" | "leader"} role
 * @property {number} leader
 * @property {number} parent
 * @property {number} priority
 * @property {boolean} [unfit]
 * @property {boolean} [resigned]
 * @property {number} [term]
 * @property {string} [token]
 * @property {string} [meta]
 * @property {string} [reason]
 */
/** @typedef {{from: number, to: string}} Reach */
/** @typedef {{members: number[], leader: number, since: number}} Island */
/**
 * @typedef {object} Agreement
 * @property {"elected" | "merged" | "rejoined"} kind
 * @property {number} start
 * @property {number} leader
 * @property {string} [token]
 * @property {number[]} [yielded]
 * @property {number[]} [joined]
 * @property {string} reason
 * @property {number} size
 * @property {Record<string, number>} packets by kind
 */
/** @typedef {{at: number, state?: State, reach?: Reach, islands?: Island[], agreement?: Agreement, note?: string}} Entry */
/** @typedef {[at: number, flight: number, from: number, to: number, kind: number, lost: 0 | 1]} Packet */
/** @typedef {[a: number, b: number]} Link */
/** @typedef {{node: number, start: number, end: number, reason: string, token?: string}} Reign */

export const NOBODY = -1;
const LABEL_LENGTH = 12;
const COLOURS = 8; // as in base.css

/** What a group looks like after some entries of its recording, and how it came to. */
export class Scene {
  /** @type {Island[]} */ islands = [];
  /** @type {Reign[]} */ reigns = [];
  /** @type {Entry[]} the notes and agreements */ history = [];
  /** @type {Map<number, Reign>} */ #reigning = new Map();
  /** @type {Map<number, number>} */ #colours = new Map();
  /** @type {string[]} bits, by sender */ #reach;
  #labels;
  applied = 0;
  /** How often a node has begun to lead. */
  promotions = 0;

  /** @param {Cast} cast */
  constructor(cast) {
    this.cast = cast;
    this.#labels = labels(
      cast.members.map((_, node) => this.name(node)),
      LABEL_LENGTH,
    );
    this.#reach = cast.members.map(() => "");
    /** @type {State[]} */
    this.states = cast.members.map((_, node) => {
      return { node, life: "down", role: "follower", leader: NOBODY, parent: NOBODY, priority: 0 };
    });
  }

  /** @param {Entry} entry */
  apply(entry) {
    this.applied++;
    if (entry.state) this.#change(entry.at, entry.state);
    else if (entry.reach) this.#reach[entry.reach.from] = atob(entry.reach.to);
    else if (entry.islands) this.islands = entry.islands;
    else this.history.push(entry);
  }

  /**
   * @param {number} at
   * @param {State} state
   */
  #change(at, state) {
    const { node } = state;
    const old = this.states[node];
    this.states[node] = state;
    const reign = this.#reigning.get(node);
    const leads = state.life === "up" && state.role === "leader";
    if (state.role === "leader" && old.role !== "leader") this.promotions++;
    if (leads && !reign) {
      const reason = old.role === "leader" ? "it woke, and went on leading" : (state.reason ?? "");
      const begun = { node, start: at, end: Infinity, reason, token: state.token };
      this.reigns.push(begun);
      this.#reigning.set(node, begun);
      if (!this.#colours.has(node)) this.#colours.set(node, this.#freeColour());
    } else if (reign && !leads) {
      reign.end = at;
      this.#reigning.delete(node);
    }
  }

  /** The next colour in turn, passing over those that leaders wear now if any other is left. */
  #freeColour() {
    const worn = new Set([...this.#reigning.keys()].map((node) => this.#colours.get(node)));
    const inTurn = Array.from({ length: COLOURS }, (_, i) => (this.#colours.size + i) % COLOURS);
    return inTurn.find((colour) => !worn.has(colour)) ?? inTurn[0];
  }

  /**
   * A node's name in a sentence, where a bare number would read as a count.
   * @param {number} node
   */
  name(node) {
    const { id } = this.cast.members[node];
    return /^\d+$/.test(id) ? `#${id}` : id;
  }

  /**
   * A name for where there is little room.
   * @param {number} node
   */
  label(node) {
    return this.#labels[node];
  }

  /**
   * A leader keeps the colour of its first reign, and its followers wear it.
   * @param {number} leader
   */
  colour(leader) {
    return this.#colours.get(leader) ?? NOBODY;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  reaches(from, to) {
    return hasBit(this.#reach[from], to);
  }
}

/**
 * @param {string} bytes
 * @param {number} bit
 */
const hasBit = (bytes, bit) => (bytes.charCodeAt(bit >> 3) & (1 << (bit & 7))) !== 0;

/**
 * The links that work at any time in a recording, in either direction.
 * @param {number} size
 * @param {Entry[]} entries
 * @returns {Link[]}
 */
export function everLinked(size, entries) {
  const linked = new Set();
  for (const { reach } of entries) {
    if (!reach) continue;
    const bytes = atob(reach.to);
    for (let to = 0; to < size; to++) {
      if (hasBit(bytes, to)) linked.add(Math.min(reach.from, to) * size + Math.max(reach.from, to));
    }
  }
  return [...linked].map((pair) => [Math.floor(pair / size), pair % size]);
}

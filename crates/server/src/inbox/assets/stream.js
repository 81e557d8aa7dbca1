// Follows the stream, and keeps which asks are pending and which are the viewer's to answer. It keeps none of their text.
import { readFrames } from "./frames.js";
import { call, Refusal } from "./server.js";

const KEPT_ENDINGS = 1000;
const PULSE_PATIENCE_MS = 10_000;

/**
 * @typedef {object} Live
 * @property {"connecting" | "live" | "lost" | "signed-out"} link
 * @property {number} snapshot Differs for each snapshot, and is 0 until the first is complete.
 * @property {number} head The place in the log up to which `pending` is right.
 * @property {number} newest No pending ask has a later place than this.
 * @property {Set<string>} pending
 * @property {Set<string>} mine The pending asks that are the viewer's to answer.
 * @property {Map<string, string>} votes Each pending ask's mark, unless that is empty. See `markOf`.
 * @property {Map<string, string>} endings How the last few asks ended, in words.
 * @property {{ id: string, agent: string, place: number } | null} arrival The last ask to become the viewer's.
 * @property {number | null} now The database's clock, in milliseconds.
 */

/** @typedef {{ by: string, via: string }} Answer */
/** @typedef {{ id: string, state: string, cause: string | null, answer: Answer | null }} Resolved */

/**
 * @typedef {object} Pending
 * @property {string} id
 * @property {string} requested_by
 * @property {{ approvals: number, user?: boolean, groups: string[], exclude_requester: boolean } | null} route
 * @property {Record<string, string>} binding
 * @property {boolean} [escalated]
 * @property {{ by: string, at: string }[]} votes
 * @property {{ digest: string } | null} proposed
 */

/** @typedef {{ name: string, other_names: string[], groups: string[] }} Voter */

/**
 * Lowers each character by itself, as the server does when it compares names.
 * @param {string} name
 */
const fold = (name) => [...name].map((character) => character.toLowerCase()).join("");

/**
 * Whether the voter can add a vote to the ask. It follows the server's `Ask::awaits`, and decides only what is counted.
 * @param {Pending} ask
 * @param {Voter} voter
 */
function awaits({ route, binding: { user }, votes }, { name, other_names, groups }) {
  const isRequester = user !== undefined && [name, ...other_names].some((own) => fold(own) === fold(user));
  const isInGroup = !route?.groups.length || route.groups.some((group) => groups.includes(group));
  const hasVoted = votes.some((vote) => fold(vote.by) === fold(name));
  const lacksStaff = !route?.user || votes.filter((vote) => vote.by !== "end user").length < route.approvals;
  return lacksStaff && isInGroup && !(route?.exclude_requester && isRequester) && !hasVoted;
}

/**
 * What the server writes in `data-votes`.
 * @param {Pending} ask
 * @param {boolean} isForOthers
 */
function markOf({ votes, proposed, escalated }, isForOthers) {
  const flags = [escalated && "escalated", isForOthers && "others"];
  return [proposed?.digest, ...votes.map((vote) => vote.at), ...flags].filter(Boolean).join(" ");
}

/**
 * @param {Resolved} resolved
 * @param {boolean} hadVotes The frame names only the last approver, who then may not have been the only one.
 */
function ending({ state, cause, answer }, hadVotes) {
  if (answer?.via === "grant") return "Approved under a grant";
  if (answer && hadVotes && state !== "denied") return "Approved";
  if (answer) return `${state === "denied" ? "Denied" : "Approved"} by ${answer.by}`;
  return cause && cause !== "deadline" ? cause.charAt(0).toUpperCase() + cause.slice(1) : "Expired";
}

export class Stream {
  /** @type {Live} */
  #live = {
    link: "connecting",
    snapshot: 0,
    head: 0,
    newest: 0,
    pending: new Set(),
    mine: new Set(),
    votes: new Map(),
    endings: new Map(),
    arrival: null,
    now: null,
  };
  /** @type {Pick<Live, "pending" | "mine" | "votes"> | undefined} The snapshot that is arriving. */
  #next;
  /** @type {Voter | null | undefined} It is null for someone who may answer nothing. */
  #voter;
  /** @type {Set<string>} The pending asks that have votes. */
  #voted = new Set();
  /** @type {AbortController | undefined} Ends the open stream. */
  #source;
  /** @type {number | undefined} For the next attempt, or for giving up on a silent stream. */
  #timer;
  /** @type {number | undefined} */
  #clockOffset;
  #after = "";
  #attempt = 0;
  #failures = 0;
  #heartbeat = 0;
  #frameDue = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @returns {Live} */
  get live() {
    return {
      ...this.#live,
      now: this.#clockOffset === undefined ? null : this.#clockOffset + performance.now(),
    };
  }

  /** Connects at once, unless all is well. */
  wake() {
    // Timers stand still while the machine sleeps, and the connection seldom survives that.
    if (this.#source && Date.now() > this.#frameDue) this.#retry("lost");
    if (this.#source) return;
    if (this.#live.link === "signed-out") this.#live.link = "connecting";
    this.#connect();
  }

  stop() {
    this.#attempt++;
    clearTimeout(this.#timer);
    this.#source?.abort();
    this.#source = undefined;
  }

  async #connect() {
    this.stop();
    if (!(await this.#pulse())) return;
    const source = new AbortController();
    this.#source = source;
    this.#expectFrame();
    const path = `/inbox/stream?${new URLSearchParams({ after: this.#after })}`;
    await readFrames(path, source.signal, (frame) => this.#receive(frame)).catch(() => {});
    if (!source.signal.aborted) this.#retry("lost");
  }

  /** Checks the session and the database, which heartbeats do not report on, and sets the clock and the voter. */
  async #pulse() {
    const attempt = this.#attempt;
    try {
      const pulse = JSON.parse(await call("/inbox/pulse", { patience: PULSE_PATIENCE_MS }));
      this.#clockOffset = pulse.now_ms - performance.now();
      this.#heartbeat = pulse.heartbeat_ms;
      if (attempt !== this.#attempt) return false;
      if (JSON.stringify(pulse.voter) !== JSON.stringify(this.#voter)) {
        // Other asks may be the viewer's now, and only a new snapshot can tell which.
        this.#voter = pulse.voter;
        this.#after = "";
        if (this.#source) this.#connect();
      }
      return true;
    } catch (error) {
      const isOut = error instanceof Refusal && error.status === 401;
      if (attempt === this.#attempt) this.#retry(isOut ? "signed-out" : "lost");
      return false;
    }
  }

  #expectFrame() {
    clearTimeout(this.#timer);
    const patience = 2 * this.#heartbeat + 2000;
    this.#frameDue = Date.now() + patience;
    this.#timer = setTimeout(() => this.#retry("lost"), patience);
  }

  /** @param {Live["link"]} link */
  #retry(link) {
    this.stop();
    const pause = Math.min(250 * 2 ** this.#failures++, link === "lost" ? 4000 : 30_000);
    this.#timer = setTimeout(() => this.#connect(), pause * (0.5 + Math.random()));
    this.#live.link = link;
    this.#changed();
  }

  /**
   * An ask comes again with each vote, edit or escalation, and any of those can change whose it is.
   * @param {Pending} ask
   * @param {number} place
   */
  #note(ask, place) {
    const { id, requested_by: agent } = ask;
    const { pending, mine, votes } = this.#next ?? this.#live;
    const isMine = !!this.#voter && awaits(ask, this.#voter);
    if (!this.#next && !pending.has(id)) this.#live.newest = place;
    if (!this.#next && isMine && !mine.has(id)) this.#live.arrival = { id, agent, place };
    this.#forget(id);
    pending.add(id);
    if (isMine) mine.add(id);
    if (ask.votes.length > 0) this.#voted.add(id);
    const mark = markOf(ask, !!this.#voter && !isMine);
    if (mark) votes.set(id, mark);
  }

  /** @param {string} id */
  #forget(id) {
    const { pending, mine, votes } = this.#next ?? this.#live;
    for (const known of [pending, mine, votes, this.#voted]) known.delete(id);
  }

  /** @param {import("./frames.js").Frame} frame */
  #receive({ event: name, data = "", id }) {
    this.#expectFrame();
    this.#after = id || this.#after;
    const live = this.#live;
    // An id begins with its place in the log.
    const place = Number.parseInt(this.#after, 10);
    if (name === "reset") {
      this.#next = { pending: new Set(), mine: new Set(), votes: new Map() };
      this.#voted.clear();
    } else if (name === "pending") {
      this.#note(JSON.parse(data), place);
    } else if (name === "resolved") {
      const resolved = JSON.parse(data);
      live.endings.set(resolved.id, ending(resolved, this.#voted.has(resolved.id)));
      this.#forget(resolved.id);
      if (live.endings.size > KEPT_ENDINGS) live.endings.delete(live.endings.keys().next().value ?? "");
    } else if (name === "ready") {
      if (this.#next) Object.assign(live, { ...this.#next, newest: place, snapshot: Math.random() });
      this.#next = undefined;
      this.#failures = 0;
      live.link = "live";
    } else if (name === "heartbeat") {
      this.#pulse();
    }
    if (this.#next) return;
    if (place >= 0) live.head = place;
    this.#changed();
  }
}

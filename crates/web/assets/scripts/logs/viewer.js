// A window on a log of any length. It follows the end, moves either way, and searches the whole file.

import { call, explain, Refusal } from "../api.js";
import { h } from "../dom.js";
import { bytes, counted } from "../format.js";
import { searchBox } from "../parts/controls.js";
import { linesOf } from "./lines.js";
import { foundRow, patternOf, plainRow } from "./rows.js";

/** @typedef {import("./lines.js").Line} Line */
/** @typedef {{offset: number, number: number | null}} Position */
/** @typedef {{url: string, container: string, name: string, size: number, canGrow: boolean}} Source */

/** How much is read of the end at first, and with each step back. */
const STEP_BYTES = 128 * 1024;
/** Beyond so many new rows, old ones go if the end is followed, and otherwise the reading stops. */
const MOST_ROWS = 5000;
const RETRY_MS = 2000;
const START = { offset: 0, number: 1 };

export class Viewer {
  /** @type {Source} */
  #source = { url: "", container: "", name: "", size: 0, canGrow: false };
  #reading = new AbortController();
  /** Where the reading goes on. @type {Position} */
  #next = START;
  /** The line that is read first may have begun earlier. */
  #skipsFirst = false;
  /** @type {RegExp | null} */
  #pattern = null;
  #isFollowing = false;
  /** The reading is not over, and so goes on when its tab is shown again. */
  #isPutOff = false;
  /** How many more rows this reading may add. */
  #room = MOST_ROWS;
  /** The next row is the one that was chosen among a search's. */
  #marksNext = false;

  #rows = h("div");
  #unfinished = h("div");
  #earlier = h("button", { hidden: true, onclick: () => this.#readEarlier() }, "Show earlier lines");
  #later = h("button", { hidden: true, onclick: () => this.#read() }, "Show more");
  #pane = h("div", {
    class: "pane",
    tabindex: 0,
    role: "region",
    "aria-label": "Log",
    onscroll: () => this.#noteScroll(),
  });
  #status = h("footer", {}, "There is no log yet.");
  #search = searchBox("Search the whole file", "", (text) => this.#find(text));
  #follow = h("button", { "aria-keyshortcuts": "f", "aria-pressed": "false", onclick: () => this.#toggleFollowing() });
  #download = h("a", { class: "button" }, "Download");
  element = h("section", { class: "card log" });

  constructor() {
    const wrap = h("button", { "aria-pressed": "true" }, "Wrap");
    wrap.onclick = () => {
      wrap.ariaPressed = String(!this.#pane.classList.toggle("unwrapped"));
    };
    const top = h("button", { onclick: () => this.#showFrom(START) }, "Start");
    this.#follow.textContent = "Follow";
    this.#pane.append(this.#earlier, this.#rows, this.#unfinished, this.#later);
    const toolbar = h("div", { class: "toolbar" }, this.#search, top, this.#follow, wrap, this.#download);
    this.element.append(toolbar, this.#pane, this.#status);
    new ResizeObserver(() => this.#keepUp()).observe(this.#pane);
    // A browser has six connections to a server, which hidden tabs must not use up.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) this.#reading.abort();
      else if (this.#isPutOff) this.#read();
    });
  }

  /**
   * @param {Source} source
   * @param {number} start As in Apache's addresses: an offset, or below zero for the end.
   */
  open(source, start) {
    this.#source = source;
    this.#follow.textContent = source.canGrow ? "Follow" : "End";
    Object.assign(this.#download, { href: source.url, download: `${source.container}.${source.name}` });
    if (start >= 0) this.#showFrom(start === 0 ? START : { offset: Math.floor(start), number: null });
    else this.#showEnd();
  }

  /** @param {number} size The file's, as it is now. */
  grow(size) {
    this.#source.size = size;
  }

  #showEnd() {
    const offset = Math.max(this.#source.size - STEP_BYTES, 0);
    this.#showFrom(offset === 0 ? START : { offset, number: null });
    this.#skipsFirst = offset > 0;
    this.#setFollowing(true);
  }

  /**
   * @param {Position} position
   * @param {RegExp | null} pattern
   */
  #showFrom(position, pattern = null) {
    this.#clear(position, pattern);
    this.#read();
  }

  /**
   * @param {Position} position
   * @param {RegExp | null} pattern
   */
  #clear(position, pattern) {
    this.#stop();
    [this.#next, this.#pattern, this.#skipsFirst, this.#marksNext] = [position, pattern, false, false];
    if (!pattern) this.#search.value = "";
    this.#setFollowing(false);
    this.#rows.replaceChildren();
    this.#unfinished.replaceChildren();
    [this.#earlier.hidden, this.#later.hidden, this.#isPutOff] = [true, true, false];
  }

  /** Ends the reading under way, and gives the signal for the next. */
  #stop() {
    this.#reading.abort();
    this.#reading = new AbortController();
    return this.#reading.signal;
  }

  /** @param {string} text */
  #find(text) {
    if (text) this.#showFrom(START, patternOf(text));
    else this.#showEnd();
  }

  /** @param {Line} line */
  async #showInPlace(line) {
    this.#clear(line, null);
    this.#pane.focus();
    await this.#readEarlier();
    if (this.#next !== line) return;
    this.#marksNext = true;
    this.#read();
  }

  #toggleFollowing() {
    if (this.#isFollowing && this.#source.canGrow) this.#setFollowing(false);
    else this.#showEnd();
  }

  /** @param {boolean} isFollowing */
  #setFollowing(isFollowing) {
    this.#isFollowing = isFollowing;
    this.#follow.ariaPressed = String(isFollowing && this.#source.canGrow);
  }

  #keepUp() {
    if (this.#isFollowing) this.#pane.scrollTop = this.#pane.scrollHeight;
  }

  #noteScroll() {
    const { scrollHeight, scrollTop, clientHeight } = this.#pane;
    if (this.#isFollowing && scrollHeight - scrollTop - clientHeight > 40) this.#setFollowing(false);
  }

  /**
   * @param {Position} from
   * @param {AbortSignal | null} signal
   */
  async #lines(from, signal, follows = false) {
    const reply = await call(`${this.#source.url}?offset=${from.offset}&follow=${follows}`, { signal });
    return linesOf(reply.body ?? new ReadableStream(), from);
  }

  async #read() {
    const signal = this.#stop();
    [this.#isPutOff, this.#later.hidden, this.#room] = [true, true, MOST_ROWS];
    this.#report(this.#source.canGrow ? "Waiting for more." : "Reading.");
    try {
      for await (const { lines, unfinished } of await this.#lines(this.#next, signal, this.#source.canGrow)) {
        if (signal.aborted) return;
        if (!this.#add(lines, unfinished)) return this.#rest("There is more.", true);
        const isBehind = unfinished.offset + STEP_BYTES < this.#source.size || !this.#source.canGrow;
        this.#report(isBehind ? `Read ${bytes(unfinished.offset)}.` : "Waiting for more.");
      }
      if (!signal.aborted) this.#rest(this.#source.canGrow ? "The container has ended." : "That is all.", false);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal) return this.#rest(`${explain(error)}.`, false);
      this.#report("The connection broke. Trying again.");
      setTimeout(() => signal.aborted || this.#read(), RETRY_MS);
    }
  }

  /**
   * Whether there was room for all of them.
   * @param {Line[]} lines
   * @param {Line} unfinished
   */
  #add(lines, unfinished) {
    if (this.#skipsFirst && lines.shift()) this.#skipsFirst = false;
    const pattern = this.#pattern;
    const wanted = pattern ? lines.filter(({ text }) => pattern.test(text)) : lines;
    const room = this.#isFollowing ? wanted.length : this.#room;
    this.#room = this.#isFollowing ? MOST_ROWS : Math.max(room - wanted.length, 0);
    const row = (/** @type {Line} */ line) =>
      pattern ? foundRow(line, pattern, () => this.#showInPlace(line)) : plainRow(line);
    const added = wanted.slice(0, room).slice(-MOST_ROWS).map(row);
    this.#rows.append(...added);
    if (this.#marksNext && added.length > 0) {
      this.#marksNext = false;
      added[0].classList.add("marked");
      added[0].scrollIntoView({ block: "center" });
    }
    this.#next = wanted[room] ?? unfinished;
    const showsUnfinished = this.#next === unfinished && unfinished.text && (pattern?.test(unfinished.text) ?? true);
    this.#unfinished.replaceChildren(...(showsUnfinished ? [row(unfinished)] : []));
    if (this.#isFollowing) {
      for (let over = this.#rows.childElementCount - MOST_ROWS; over > 0; over--) this.#rows.firstChild?.remove();
    }
    this.#earlier.hidden = pattern !== null || this.#first().offset === 0;
    this.#keepUp();
    return this.#next === unfinished;
  }

  /** @returns {Position} */
  #first() {
    const row = this.#rows.firstElementChild;
    if (!(row instanceof HTMLElement)) return this.#next;
    return { offset: Number(row.dataset.offset), number: row.dataset.number ? Number(row.dataset.number) : null };
  }

  async #readEarlier() {
    const first = this.#first();
    const [reading, offset] = [this.#reading, Math.max(first.offset - STEP_BYTES, 0)];
    this.#setFollowing(false);
    this.#earlier.disabled = true;
    /** @type {Line[]} */
    let found = [];
    try {
      for await (const { lines, unfinished } of await this.#lines({ offset, number: 1 }, null)) {
        found = found.concat(lines);
        if (unfinished.offset >= first.offset) break;
      }
    } catch (error) {
      this.#report(`${explain(error)}.`);
    }
    this.#earlier.disabled = false;
    if (reading !== this.#reading) return;
    const before = found.slice(offset > 0 ? 1 : 0).filter((line) => line.offset < first.offset);
    // They were numbered from 1, which is right only at the start of the file.
    const shift = first.number === null ? null : first.number - 1 - (before.at(-1)?.number ?? 0);
    const renumbered = (/** @type {Line} */ line) => ({
      ...line,
      number: shift === null ? null : (line.number ?? 0) + shift,
    });
    const fromBottom = this.#pane.scrollHeight - this.#pane.scrollTop;
    this.#rows.prepend(...before.slice(-MOST_ROWS).map(renumbered).map(plainRow));
    this.#earlier.hidden = this.#first().offset === 0;
    this.#pane.scrollTop = this.#pane.scrollHeight - fromBottom;
  }

  /**
   * Ends the reading.
   * @param {string} why
   * @param {boolean} hasMore
   */
  #rest(why, hasMore) {
    [this.#isPutOff, this.#later.hidden] = [false, !hasMore];
    this.#report(why);
  }

  /** @param {string} state */
  #report(state) {
    const count = this.#rows.childElementCount + this.#unfinished.childElementCount;
    this.#status.textContent = `${counted(count, this.#pattern ? "matching line" : "line")} shown. ${state}`;
  }
}

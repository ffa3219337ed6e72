// Cuts a stream of bytes into lines that know where in their file they begin.

/** @typedef {{text: string, offset: number, number: number | null}} Line */

const NEWLINE = 10;
/** A longer line is shown as several, so that no line is without bound. */
const LONGEST_LINE_BYTES = 16 * 1024;
/** What a terminal would not print: colours and the like, and the return before a newline. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is sought
const UNPRINTED = /\x1b\[[0-9;?]*[A-Za-z]|\r$/g;
const decoder = new TextDecoder();

/**
 * Yields the whole lines of each piece, and what has arrived of the next line.
 * @param {ReadableStream<Uint8Array>} stream
 * @param {{offset: number, number: number | null}} start The number is null if it is not known.
 * @returns {AsyncGenerator<{lines: Line[], unfinished: Line}>}
 */
export async function* linesOf(stream, { offset, number }) {
  const reader = stream.getReader();
  let rest = new Uint8Array();
  const line = (/** @type {number} */ length) => {
    return { text: decoder.decode(rest.subarray(0, length)).replace(UNPRINTED, ""), offset, number };
  };
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const joined = new Uint8Array(rest.length + piece.value.length);
      joined.set(rest);
      joined.set(piece.value, rest.length);
      rest = joined;
      const lines = [];
      for (;;) {
        const end = rest.subarray(0, LONGEST_LINE_BYTES).indexOf(NEWLINE);
        if (end < 0 && rest.length <= LONGEST_LINE_BYTES) break;
        const length = end < 0 ? characterStart(rest, LONGEST_LINE_BYTES) : end + 1;
        lines.push(line(end < 0 ? length : end));
        [rest, offset] = [rest.subarray(length), offset + length];
        if (number !== null && end >= 0) number += 1;
      }
      yield { lines, unfinished: line(rest.length) };
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/**
 * The last place up to `index` at which no UTF-8 character is cut.
 * @param {Uint8Array} bytes
 * @param {number} index
 */
function characterStart(bytes, index) {
  return [0, 1, 2, 3].map((back) => index - back).find((at) => (bytes[at] & 0xc0) !== 0x80) ?? index;
}

// Where a moment lies in the picture. A pause grows only by its root, or one timeout would squeeze all else together.

const LONGEST_PAUSE = 4;
const LEAST_WIDTH = 0.02;

function along(from, to, value) {
  let [low, high] = [0, from.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (from[middle] <= value) low = middle;
    else high = middle;
  }
  const share = (value - from[low]) / (from[high] - from[low] || 1);
  return to[low] + Math.min(Math.max(share, 0), 1) * (to[high] - to[low]);
}

export function axisThrough(moments) {
  const times = [...new Set(moments)].sort((one, other) => one - other);
  let length = 0;
  const lengths = times.map((time, at) => {
    if (at) length += LEAST_WIDTH + Math.sqrt(Math.min(time - times[at - 1], LONGEST_PAUSE));
    return length;
  });
  const places = lengths.map((each) => (100 * each) / (length || 1));
  return { times, placeOf: (time) => along(times, places, time), timeAt: (place) => along(places, times, place) };
}

// An answer says when each of its ratings and its note were given, so any two states of it can be
// joined, in any order, and the rater's last word stands. The server does the same in answers.py.
const ratedAt = (answer, name) => (Object.hasOwn(answer?.ratings ?? {}, name) ? answer.rated_at?.[name] ?? 0 : -1);
const notedAt = (answer) => answer?.noted_at || (answer?.note ? 0 : -1);
const lastChange = (answer) => Math.max(answer.noted_at, ...Object.values(answer.rated_at));

// Either may be missing, or hold only some parts. At equal times `other` stands.
function latest(one, other) {
  const newer = Object.keys({ ...one?.ratings, ...other?.ratings })
    .map((name) => [name, ratedAt(one, name) > ratedAt(other, name) ? one : other]);
  const noted = notedAt(one) > notedAt(other) ? one : other;
  return {
    ratings: Object.fromEntries(newer.map(([name, answer]) => [name, answer.ratings[name]])),
    rated_at: Object.fromEntries(newer.map(([name, answer]) => [name, ratedAt(answer, name)])),
    note: noted?.note ?? "",
    noted_at: noted?.noted_at ?? 0,
  };
}

function hasNews(answer, known) {
  const isNewer = (name) => ratedAt(answer, name) > ratedAt(known, name);
  return notedAt(answer) > notedAt(known) || Object.keys(answer.ratings).some(isNewer);
}

// Returns a change of `ratings`, of the `note` or of both, as made at a time.
function madeAt(time, { ratings = {}, note }) {
  const rated_at = Object.fromEntries(Object.keys(ratings).map((name) => [name, time]));
  return { ratings, rated_at, note, noted_at: note === undefined ? 0 : time };
}

// Returns stretches of a clip, as [from, to] in order and apart, with one more among them.
function withStretch(stretches, [from, to]) {
  const touching = stretches.filter(([start, end]) => start <= to && end >= from).flat();
  const apart = stretches.filter(([start, end]) => start > to || end < from);
  return [...apart, [Math.min(from, ...touching), Math.max(to, ...touching)]].sort(([one], [other]) => one - other);
}

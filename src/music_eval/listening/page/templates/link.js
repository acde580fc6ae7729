// The page's own address, and the way to the server.
const study = JSON.parse(byId("study").textContent);
const RETRY_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 8000;
const RATER_PARAMETERS = ["rater", "PROLIFIC_PID", "workerId"];
// People add "?rater=anna" to a link that has a "?" already.
const asked = new URLSearchParams(location.search.slice(1).replaceAll("?", "&"));

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const randomCode = () => Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
const hashOf = (text) => [...text].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1000003, 7);

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// This page's address for a rater, or for nobody.
function addressOf(rater) {
  const parameters = new URLSearchParams(asked);
  for (const name of RATER_PARAMETERS) if (name === "rater" || parameters.get(name) !== rater) parameters.delete(name);
  if (rater && !RATER_PARAMETERS.some((name) => parameters.has(name))) parameters.set("rater", rater);
  return location.pathname + (String(parameters) && `?${parameters}`);
}
const located = (path) => (asked.has("token") ? `${path}?${new URLSearchParams({ token: asked.get("token") })}` : path);

// One try. Resolves to { reply } only if our server answered this very request, to { refused }
// if no retry can help, and otherwise to { trouble }, whatever a proxy may have said.
async function ask(path, content) {
  const ticket = randomCode();
  try {
    const answer = await fetch(located(path), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ study_id: study.study_id, ticket, ...content }),
      signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
      keepalive: true,
    });
    const reply = await answer.json();
    if (answer.ok && reply.ticket === ticket) return { reply };
    if (["finished", "replaced"].includes(reply.code)) return { refused: reply.code };
    if (typeof reply.error === "string") return { trouble: reply.error };
  } catch { /* no connection, no answer in time, or not JSON */ }
  return { trouble: "the server does not answer" };
}

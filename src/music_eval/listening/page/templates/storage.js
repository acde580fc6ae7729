// What this browser keeps of a study.

// Returns whether the browser took it: storage may be full or switched off.
function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(`${study.study_id}:${name}`);
    else localStorage.setItem(`${study.study_id}:${name}`, JSON.stringify(value));
    return true;
  } catch { return false; }
}
function recall(name) {
  try { return JSON.parse(localStorage.getItem(`${study.study_id}:${name}`)); } catch { return null; }
}

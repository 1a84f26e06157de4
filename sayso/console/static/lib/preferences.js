// Choices that this browser remembers. A browser may refuse storage; then they last for the visit.

const chosen = new Map();

export function preference(name) {
  try {
    return chosen.get(name) ?? localStorage.getItem(`sayso.${name}`);
  } catch {
    return null;
  }
}

export function prefer(name, value) {
  chosen.set(name, value);
  try {
    localStorage.setItem(`sayso.${name}`, value);
  } catch {}
}
